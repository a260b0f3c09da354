"""File contents, and three-way merges of them."""

import contextlib
import functools
import os
from typing import IO, TYPE_CHECKING

from agentops.errors import GitError
from agentops.git import commits
from agentops.git.repo import Repo, complaint
from agentops.process import plain

if TYPE_CHECKING:
    from agentops.git.library_merge import LibraryMerger

MAX_MERGE_BYTES = 32 << 20
# A search reads and merges the same versions again and again. It keeps many small ones, and a few of any size.
_KEPT = 6
_KEPT_SMALL = 64
_SMALL_BYTES = 256 << 10
# Importing pygit2 takes as long as this many merges by git. After that it is the quicker one, for small files.
_MERGES_BEFORE_LIBRARY = 30
_LIBRARY_BYTES = 30_000
_ASKED_AT_ONCE = 100  # The questions must fit in a pipe, since the answers are read only afterwards.
_MOST_CONFLICTS = 127  # Git exits with their number, and with more than this on an error.


def blob_id(content: bytes, object_format: str) -> str:
    import hashlib

    return hashlib.new(object_format, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


class Blobs:
    """Nothing is started before it is needed."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._cleanup = contextlib.ExitStack()
        self._reader_cleanup = self._cleanup.enter_context(contextlib.ExitStack())
        self._reader: plain.Child | None = None
        self._merges = 0
        self._in_files: dict[str, bytes] = {}
        self._is_missing: dict[str, bool] = {}
        self._small: dict[str, bytes] = {}
        self._read_recent = functools.lru_cache(_KEPT)(self._read)
        self._merge_small = functools.lru_cache(_KEPT_SMALL)(self._merge)

    def close(self) -> None:
        self._cleanup.close()

    def read(self, blob: str) -> bytes | None:
        """None when the blob is not on this disk. This never asks the remote of a partial clone."""
        content = self._small.get(blob) or self._read_recent(blob)
        if content and len(content) < _SMALL_BYTES and len(self._small) < _KEPT_SMALL:
            self._small[blob] = content
        return content

    def missing(self, blobs: list[str]) -> set[str]:
        """Those that git says are not on this disk."""
        unknown = [blob for blob in blobs if blob not in self._is_missing and commits.is_id(blob)]
        for start in range(0, len(unknown), _ASKED_AT_ONCE):
            some = unknown[start : start + _ASKED_AT_ONCE]
            answers = self._ask("".join(f"info {blob}\n" for blob in some))
            lines = [answers.readline() for _ in some]
            self._is_missing.update(zip(some, (line.endswith(b" missing\n") for line in lines), strict=True))
            if not all(lines):
                self._close_reader()
        return {blob for blob in blobs if self._is_missing.get(blob)}

    def merge(self, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        """The clean three-way merge, or None on a conflict."""
        if base == ours or ours == theirs:
            return theirs
        if base == theirs:
            return ours
        if any(b"\0" in side or len(side) > MAX_MERGE_BYTES for side in (base, ours, theirs)):
            return None
        if max(len(base), len(ours), len(theirs)) < _SMALL_BYTES:
            return self._merge_small(base, ours, theirs)
        return self._merge(base, ours, theirs)

    def merge_union(self, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        """What `merge=union` makes: where the sides conflict, ours and then theirs."""
        return self._merge_file(base, ours, theirs, "--union")

    def _merge(self, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        self._merges += 1
        if self._merges > _MERGES_BEFORE_LIBRARY and len(base) < _LIBRARY_BYTES:
            return self._library.merge(base, ours, theirs)
        return self._merge_file(base, ours, theirs)

    def _read(self, blob: str) -> bytes | None:
        if not commits.is_id(blob):
            return None
        answers = self._ask(f"contents {blob}\n")
        header = answers.readline().split()
        if header[1:] == [b"missing"]:
            return None
        if header:
            content = answers.read(int(header[2]))
            if answers.read(1):
                return content if header[1] == b"blob" else None
        self._close_reader()
        return None

    def _ask(self, commands: str) -> IO[bytes]:
        if self._reader is None:
            started = self._repo.offline().started("cat-file", "--batch-command")
            self._reader = self._reader_cleanup.enter_context(started)
        assert self._reader.stdin and self._reader.stdout
        os.write(self._reader.stdin.fileno(), commands.encode())
        return self._reader.stdout

    def _close_reader(self) -> None:
        """Git ends on a corrupt object, or on one that it may not fetch. The next question starts it again."""
        self._reader_cleanup.close()
        self._reader = None

    def _merge_file(self, base: bytes, ours: bytes, theirs: bytes, *options: str) -> bytes | None:
        sides = {"ours": ours, "base": base, "theirs": theirs}
        files = [self._file_with(name, content) for name, content in sides.items()]
        finished = self._repo.attempt("-c", "merge.conflictStyle=merge", "merge-file", "--stdout", *options, *files)
        if not 0 <= finished.returncode <= _MOST_CONFLICTS:
            raise GitError(f"git: {complaint(finished)}")
        return None if finished.returncode else finished.stdout

    def _file_with(self, name: str, content: bytes) -> str:
        path = os.path.join(self._folder, name)
        if self._in_files.get(name) != content:
            # Some file systems write a file to the disk at once when it is overwritten.
            if name in self._in_files:
                os.unlink(path)
            with open(path, "wb") as file:
                file.write(content)
            self._in_files[name] = content
        return path

    @functools.cached_property
    def _folder(self) -> str:
        # Importing tempfile takes longer than the two merges that a hook usually needs.
        folder = os.path.abspath(os.path.join(os.environ.get("TMPDIR") or "/tmp", f"agentops-{os.urandom(8).hex()}"))
        try:
            os.mkdir(folder, 0o700)
        except OSError:
            return self._temporary_folder()
        self._cleanup.callback(_remove_flat_folder, folder)
        return folder

    def _temporary_folder(self) -> str:
        import tempfile

        return self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="agentops-"))

    @functools.cached_property
    def _library(self) -> "LibraryMerger":
        from agentops.git.library_merge import LibraryMerger

        return LibraryMerger(self._temporary_folder())


def _remove_flat_folder(folder: str) -> None:
    for name in os.listdir(folder):
        os.unlink(os.path.join(folder, name))
    os.rmdir(folder)
