"""Commits as a report shows them, read in bulk."""

import time
from collections.abc import Iterable, Sequence

import msgspec

from agentops import paths
from agentops.git.repo import Repo

_LAST_DATE = 253_402_300_799  # The end of the year 9999. Git stores any number.


class Node(msgspec.Struct, frozen=True, gc=False):
    id: str
    parents: list[str]
    time: str
    author: str
    subject: str

    @property
    def parent(self) -> str | None:
        return self.parents[0] if self.parents else None


def walk(repo: Repo, revisions: Iterable[str], *options: str, touching: Sequence[str] = ()) -> list[Node]:
    """The commits that `git rev-list` selects. Revisions that are not here are ignored."""
    layout = ("--no-commit-header", "--encoding=UTF-8", "--format=%H %P%x00%ct%x00%aN%x00%s%x00", "--ignore-missing")
    limit = ("--", *map(paths.native, touching))
    fields = repo.run("rev-list", *layout, *options, *revisions, *limit).decode(errors="replace").split("\0")
    found = []
    for ids, date, author, subject in zip(*[iter(fields)] * 4, strict=False):
        commit, *parents = ids.split()
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(min(int(date or 0), _LAST_DATE)))
        found.append(Node(commit, parents, stamp, author, subject))
    return found


def changed_paths(repo: Repo, nodes: Sequence[Node]) -> dict[str, list[str]]:
    """What each commit changed against its first parent."""
    pairs = "".join(f"{node.id} {node.parent or ''}".strip() + "\n" for node in nodes).encode()
    options = ("--stdin", "--root", "-r", "-z", "--name-status", "--no-renames", "--ignore-submodules=none")
    fields = iter(repo.run("diff-tree", *options, stdin=pairs).split(b"\0")[:-1] if nodes else ())
    found: dict[str, list[str]] = {node.id: [] for node in nodes}
    current: list[str] = []
    for field in fields:
        if len(field) == 1:
            current.append(paths.spell(next(fields)))
        else:
            current = found[field.decode()]
    return found


def last_added(repo: Repo, tip: str, path: str) -> str | None:
    """The newest commit on the first-parent line with which a path appeared."""
    plain = ("--no-show-signature", "--no-follow", "--no-renames", "--no-patch", "--root", "--format=%H")
    line = ("--first-parent", "--diff-merges=first-parent", "--diff-filter=A")
    return repo.text("log", "-1", *plain, *line, tip, "--", paths.native(path)) or None
