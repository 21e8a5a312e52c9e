"""The errors that the engine raises on purpose."""


class Sam3dError(Exception):
    """An error that the user can fix. The message names the file, the fault and the remedy."""


class Cancelled(Exception):
    """The exception that a progress callback raises to stop the work that called it."""
