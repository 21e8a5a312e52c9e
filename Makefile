# `make run` and `make test` set everything up first. Give the viewer arguments with ARGS="...".

PYTHON ?= python3
BIN := .venv/bin
TWO_WORKERS := -n 2 --dist loadfile

SYSTEM_PACKAGES := python3 python3-venv ca-certificates \
	libegl1 libgl1 libgomp1 libx11-6 libudev1 libusb-1.0-0 libidn2-0 libvulkan1 mesa-vulkan-drivers \
	libdbus-1-3 libfontconfig1 libglib2.0-0 libxkbcommon0 libxkbcommon-x11-0 libx11-xcb1 \
	libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 \
	libxcb-shape0 libxcb-sync1 libxcb-xfixes0 fonts-dejavu-core fonts-droid-fallback

.PHONY: run test test-oldest check system

run: .venv/installed
	$(BIN)/python main.py $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest $(TWO_WORKERS) $(ARGS)

# The tests against the lower bounds in pyproject.toml, which have wheels for Python 3.11.
test-oldest: .venv/installed
	$(BIN)/python -m pip install uv
	$(BIN)/uv venv --clear --python 3.11 build/oldest
	$(BIN)/uv pip install --python build/oldest --resolution lowest-direct -r pyproject.toml --extra cluster
	$(BIN)/uv pip install --python build/oldest -e '.[dev]'
	build/oldest/bin/pytest $(TWO_WORKERS) $(ARGS)

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A renamed package, such as libglib2.0-0t64, counts as the one that it provides.
system:
	@command -v dpkg-query >/dev/null || exit 0; \
	present=$$(dpkg-query -W -f='$${db:Status-Abbrev} $${Package} $${Provides}\n' | grep '^.i' | tr ' ,' '\n\n'); \
	missing=$$(for name in $(SYSTEM_PACKAGES); do echo "$$present" | grep -qxF $$name || echo $$name; done); \
	[ -n "$$missing" ] || exit 0; \
	echo Installing system packages: $$missing; \
	sudo=$$([ $$(id -u) = 0 ] || echo sudo); \
	$$sudo apt-get update && \
	$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $$missing

.venv/installed: pyproject.toml | system
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' || \
		{ echo "Python 3.11 to 3.14 is needed. Install one and name it: make run PYTHON=python3.11"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install -e '.[dev]'
	touch $@
