"""The one error that users are meant to read, and a warning that they should read once."""

import logging
from functools import cache


class InputError(ValueError):
    """A setting or a file is wrong. The message says which, and is shown without a traceback."""


@cache
def warn_once(message: str) -> None:
    """For what each job of a sweep, or each checkpoint of a run, would repeat."""
    logging.getLogger("ggae").warning("%s", message)
