"""The errors that the engine raises on purpose."""


class Sam3dError(Exception):
    """Something that the user can mend. The message names the file, the fault and the remedy."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
