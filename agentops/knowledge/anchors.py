"""Ties learnings to code: where their paths are now, and whether that code is still what it was."""

import binascii
import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

from agentops import paths, times
from agentops.events.learning import Anchor
from agentops.git import names
from agentops.git.repo import Repo
from agentops.state.learnings import Learnings, Stored, is_glob
from agentops.state.rename_cache import RenameCache, with_folders

Stale = Literal["rewritten", "gone"]

SAMPLED_LINES = 32
SURVIVING_SHARE = 0.4
_MOST_BYTES = 256 << 10


def create(repo: Repo, patterns: Sequence[str]) -> list[Anchor]:
    """Anchors for the patterns that match something now. Ignored files are never read."""
    if not patterns or repo.bare:
        return []
    files = names.matching(repo, patterns)
    anchors = []
    for pattern in patterns:
        if pattern in files:
            anchors.append(Anchor(pattern, "".join(sorted(_line_hashes(repo, pattern))[:SAMPLED_LINES])))
        elif any(_matching(pattern, files)):
            anchors.append(Anchor(pattern, ""))
    return anchors


class PathLocator:
    """The work tree as the anchors see it.

    `quick` never reads the index or walks the work tree. It misses staged renames, and takes globs to match something.
    """

    def __init__(self, store: Learnings, *, quick: bool = False) -> None:
        self._store = store
        self._repo = store.repo
        self._quick = quick
        self._lines = functools.cache(functools.partial(_line_hashes, store.repo))
        self._exists = functools.cache(functools.partial(_exists, store.repo))
        self._now: dict[str, str] = {}
        self._later_names: dict[str, list[str]] = {}
        self._is_gone: dict[str, bool] = {}

    def now(self, path: str) -> str:
        """The name that a path has today."""
        if path not in self._now:
            later = [] if self._exists(path) else self._later(path)
            self._now[path] = next(filter(self._exists, later), None) or self.glob_now(path)
        return self._now[path]

    def glob_now(self, path: str) -> str:
        """A glob moves with the folder that it starts in."""
        folder = glob_folder(path) if is_glob(path) else ""
        if not folder or not _inside(path):
            return path
        return self.now(folder) + path.removeprefix(folder)

    def formerly(self, path: str) -> list[str]:
        """The names that this file or folder had, and that nothing else has taken since."""
        earlier = self._reach(path, self._renames.into, {new: old for old, new in self._staged})
        return [old for old in earlier if self.now(old) == path]

    def staleness(self, learnings: Iterable[Stored]) -> dict[str, Stale]:
        """A learning is stale when all the code that it was anchored to is rewritten or gone."""
        anchored = [each for each in learnings if each.anchors and not self._repo.bare]
        absent = {a.path for each in anchored for a in each.anchors if not self._exists(self.now(a.path))}
        gone = {path for path in absent if not is_glob(path)} if self._quick else self._gone(absent)
        found: dict[str, Stale] = {}
        for each in anchored:
            left = [anchor for anchor in each.anchors if anchor.path not in gone]
            if all(anchor.path not in absent and self._rewritten(anchor) for anchor in left):
                found[each.id] = "rewritten" if left else "gone"
        return found

    def _gone(self, absent: set[str]) -> set[str]:
        if unknown := absent - self._is_gone.keys():
            unmatched = self._unmatched(unknown)
            self._is_gone.update((path, path in unmatched) for path in unknown)
        return {path for path in absent if self._is_gone[path]}

    def _unmatched(self, patterns: Iterable[str]) -> set[str]:
        # A sparse checkout may leave out the file under any of its names.
        aliases = {path: [*filter(_inside, {path, self.now(path), *self._later(path)})] for path in patterns}
        asked = [name for each in aliases.values() for name in each]
        listed = names.matching(self._repo, asked if len(asked) < 100 else ["**"])

        def matches_something(name: str) -> bool:
            return any(listed[file] or self._exists(file) for file in _matching(name, listed))

        return {path for path, each in aliases.items() if not any(map(matches_something, each))}

    def _rewritten(self, anchor: Anchor) -> bool:
        sampled = {anchor.sample[at : at + 4] for at in range(0, len(anchor.sample), 4)}
        return bool(sampled) and len(sampled & self._lines(self.now(anchor.path))) < SURVIVING_SHARE * len(sampled)

    def _later(self, path: str) -> list[str]:
        if path not in self._later_names:
            self._later_names[path] = self._reach(path, self._renames.out_of, dict(self._staged))
        return self._later_names[path]

    def _reach(self, path: str, step: Callable[[str], list[str]], staged: dict[str, str]) -> list[str]:
        found = [path]
        for name in found:
            found += [other for other in dict.fromkeys([*step(name), staged.get(name, name)]) if other not in found]
        return found[1:]

    @functools.cached_property
    def _renames(self) -> RenameCache:
        renames = RenameCache(self._repo)
        if oldest := self._store.oldest_time():
            # The margin is for clocks that disagree, and for branches begun before the first learning.
            renames.catch_up(max(int(times.seconds(oldest)) - 30 * times.DAY, 1))
        return renames

    @functools.cached_property
    def _staged(self) -> list[tuple[str, str]]:
        if self._quick or self._repo.bare:
            return []
        return list(with_folders(names.staged_renames(self._repo)))


def glob_folder(glob: str) -> str:
    return os.path.dirname(re.split(r"[*?\[]", glob)[0])


def _exists(repo: Repo, path: str) -> bool:
    return _inside(path) and os.path.lexists(os.path.join(repo.root, paths.native(path)))


def _inside(path: str) -> bool:
    """A teammate's event may name any path at all."""
    return "\0" not in path and paths.pattern_problem(path) is None


def _matching(pattern: str, files: Iterable[str]) -> Iterator[str]:
    if is_glob(pattern) or pattern == ".":
        return filter(paths.Patterns([pattern]).__contains__, files)
    folder = f"{pattern}/"
    return (file for file in files if file == pattern or file.startswith(folder))


def _line_hashes(repo: Repo, path: str) -> set[str]:
    """Blind to spacing, line endings and quote style, so that a formatter rewrites nothing."""
    name = os.path.join(repo.root, paths.native(path))
    if os.path.islink(name) or not os.path.isfile(name) or not os.access(name, os.R_OK):
        return set()
    with open(name, "rb") as file:
        lines = file.read(_MOST_BYTES).translate(None, b" \t\r\"',;\xef\xbb\xbf").split(b"\n")
    return {f"{binascii.crc32(line) & 0xFFFF:04x}" for line in lines if len(line) > 2}
