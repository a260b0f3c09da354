"""Whether a path ever had some content in the history that every clone has."""

import contextlib

import msgspec

from agentops.git import commits, history
from agentops.git.repo import Repo
from agentops.state.memo import Memo

_TOPIC = "path contents"


class _Searched(msgspec.Struct, frozen=True):
    """In the history of `tips`, the path held no other content than `blobs`."""

    tips: list[str]
    blobs: set[str]


def is_published(repo: Repo, tips: list[str], path: str, blob: str) -> bool:
    # A shallow clone can be deepened and a name can move, so what is true of those today may not last.
    if repo.shallow or not all(map(commits.is_id, tips)):
        return history.held(repo, tips, path, blob)
    with contextlib.closing(Memo(repo)) as memo:
        return _search(repo, memo, tips, path, blob)


def _search(repo: Repo, memo: Memo, tips: list[str], path: str, blob: str) -> bool:
    """A "no" takes a walk through all history, so what it saw is remembered. A "yes" always comes from git."""
    known = memo.get(_TOPIC, path)
    searched = msgspec.json.decode(known, type=_Searched) if known else None
    if searched is None or blob in searched.blobs:
        searched = _Searched([], set())
    if set(tips) <= set(searched.tips):
        return False
    seen = set(searched.blobs)
    revisions = [*tips, *(f"^{commit}" for commit in searched.tips)]
    with contextlib.closing(history.blobs_held(repo, revisions, path)) as blobs:
        for each in blobs:
            if each == blob:
                return True
            seen.add(each)
    memo.put(_TOPIC, path, msgspec.json.encode(_Searched(tips, seen)))
    return False
