"""Commits as a report shows them, read in bulk."""

from collections.abc import Iterable, Sequence

import msgspec

from agentops import paths, times
from agentops.git.repo import Repo


class CommitNode(msgspec.Struct, frozen=True, gc=False):
    id: str
    parents: list[str]
    time: str
    author: str
    subject: str

    @property
    def parent(self) -> str | None:
        return self.parents[0] if self.parents else None


def walk(repo: Repo, revisions: Iterable[str], *options: str, touching: Sequence[str] = ()) -> list[CommitNode]:
    """The commits that `git rev-list` selects. Revisions that are not here are ignored."""
    layout = ("--no-commit-header", "--encoding=UTF-8", "--format=%H %P%x00%ct%x00%aN%x00%s%x00", "--ignore-missing")
    limit = ("--", *map(paths.native, touching))
    fields = repo.run("rev-list", *layout, *options, *revisions, *limit).decode(errors="replace").split("\0")
    found = []
    for ids, date, author, subject in zip(*[iter(fields)] * 4, strict=False):
        commit, *parents = ids.split()
        stamp = times.stamp(int(date or 0))
        found.append(CommitNode(commit, parents, stamp, author, subject))
    return found


def comings_and_goings(repo: Repo, tip: str, path: str) -> list[str]:
    """The commits on the first-parent line that added and deleted a path, in turns and newest first."""
    plain = ("--no-show-signature", "--no-follow", "--no-renames", "--no-patch", "--root", "--format=%H")
    line = ("--first-parent", "--diff-merges=first-parent", "--diff-filter=AD")
    return repo.text("log", *plain, *line, tip, "--", paths.native(path)).split()


class Line:
    """The first-parent line of `main`, as seen from the history of `tip`."""

    def __init__(self, repo: Repo, main: str, tip: str) -> None:
        self._line = repo.text("rev-list", "--first-parent", "--reverse", main, "--").split()
        self._reached = {commit: position for position, commit in enumerate(self._line)}
        listed = repo.text("rev-list", "--parents", "--topo-order", "--reverse", tip, "--")
        for commit, *parents in map(str.split, listed.splitlines()):
            self._reached.setdefault(commit, self._position(parents))

    def newest_under(self, commits: Iterable[str]) -> str | None:
        """The newest commit of the line that one of these has in its history."""
        return self._line[position] if (position := self._position(commits)) >= 0 else None

    def _position(self, commits: Iterable[str]) -> int:
        return max((self._reached.get(commit, -1) for commit in commits), default=-1)
