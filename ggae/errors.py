"""The one error that users are meant to read."""


class InputError(ValueError):
    """A setting or a file is wrong. The message says which, and is shown without a traceback."""
