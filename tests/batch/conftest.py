from tests.cli.support import room, sam3d, sam_log  # noqa: F401
