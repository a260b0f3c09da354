"""The files of a tree. A workspace asks little about them at each switch, so the listing is searched and not parsed."""

import re
from collections.abc import Iterator
from functools import cached_property


class TrackedFiles:
    """`listing` is the output of `git ls-tree -rz`."""

    def __init__(self, listing: str) -> None:
        self._listing = "\0" + listing

    def has_file(self, path: str) -> bool:
        return f"\t{path}\0" in self._listing

    def has_folder(self, path: str) -> bool:
        return f"\t{path}/" in self._listing

    def has_file_named(self, name: str) -> bool:
        return self.has_file(name) or f"/{name}\0" in self._listing

    @cached_property
    def submodules(self) -> dict[str, str]:
        """The commit of each, by its path."""
        return {path: commit for commit, path in re.findall("\x00160000 commit (\\w+)\t([^\0]+)", self._listing)}

    def objects(self) -> Iterator[tuple[str, str]]:
        """Each path with the id of its content."""
        for entry in self._listing.split("\0")[1:-1]:
            facts, _, path = entry.partition("\t")
            yield path, facts.rpartition(" ")[2]
