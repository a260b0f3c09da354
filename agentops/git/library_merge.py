"""Three-way merges without a process, through pygit2. It has the same merge code as `git merge-file`."""

import functools

import pygit2
from pygit2.enums import FileMode, ObjectType

_KEPT = 6


class LibraryMerger:
    """Works on copies in `folder`, so the repository may have any format."""

    def __init__(self, folder: str) -> None:
        self._scratch = pygit2.Repository()
        self._scratch.set_odb(pygit2.Odb(folder))
        self._entry = functools.lru_cache(_KEPT)(self._write)

    def merge(self, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        """None on a conflict."""
        merged = self._scratch.merge_file_from_index(self._entry(base), self._entry(ours), self._entry(theirs))
        return merged.contents.encode("latin-1") if merged.automergeable else None

    def _write(self, content: bytes) -> pygit2.IndexEntry:
        """pygit2 decodes a merge's result as UTF-8. Going through Latin-1 keeps any bytes and every line break."""
        blob = self._scratch.odb.write(ObjectType.BLOB, content.decode("latin-1").encode())
        return pygit2.IndexEntry("file", blob, FileMode.BLOB)
