from tests.cli.support import room, sam3d  # noqa: F401
