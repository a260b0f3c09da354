"""Tells whether anything but their owner has touched some files, without reading them."""

import contextlib
import fcntl
import os
from collections.abc import Iterator, Sequence


class Seal:
    """A note of the files' sizes and change times. Every write moves a change time, and no program can set one."""

    def __init__(self, files: Sequence[str]) -> None:
        self._files = files
        self._note = f"{files[0]}.seal"

    def is_intact(self) -> bool:
        try:
            with open(self._note, "rb") as note:
                return note.read() == self._state()
        except OSError:
            return False

    def note_wanted(self) -> bool:
        """Whether there was a note. If not, an empty one is left, which seals nothing."""
        if os.path.exists(self._note):
            return True
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(self._note), exist_ok=True)
            open(self._note, "ab").close()
        return False

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Lets one process at a time write the files. If it fails half-way, the seal stays broken."""
        os.makedirs(os.path.dirname(self._note), exist_ok=True)
        with open(self._note, "ab") as note:
            # Some network file systems have no locks.
            with contextlib.suppress(OSError):
                fcntl.flock(note, fcntl.LOCK_EX)
            yield
            note.truncate(0)
            note.write(self._state())

    @contextlib.contextmanager
    def undisturbed(self) -> Iterator[None]:
        """Waits for a process that is writing the files, and keeps the next one out."""
        with open(self._note, "rb") as note:
            with contextlib.suppress(OSError):
                fcntl.flock(note, fcntl.LOCK_SH)
            yield

    def _state(self) -> bytes:
        stats = [os.stat(file) for file in self._files]
        return " ".join(f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}" for stat in stats).encode()
