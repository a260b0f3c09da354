"""Makes processes take turns."""

import contextlib
import fcntl
import os
from collections.abc import Iterator


@contextlib.contextmanager
def on_folder(folder: str) -> Iterator[None]:
    """Wait for the folder's lock. It leaves no file behind, and the system frees it when the process dies."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # Some network file systems have no locks.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
