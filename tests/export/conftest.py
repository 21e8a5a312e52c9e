from tests.cli.support import room  # noqa: F401
