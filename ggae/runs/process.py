"""Settings of the whole process that make many small tensor operations faster."""

import atexit
import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    gc.set_threshold(100_000)  # or a quarter of the time to import torch goes to the collector
    atexit.register(gc.freeze)  # or the last collection walks every library, for over a second
    if platform.libc_ver()[0] == "glibc":
        # Otherwise a freed tensor goes back to the kernel, which zeroes it for the next step.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
