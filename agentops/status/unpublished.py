"""How many events the team's remote lacks. Git walks them all to count them, so the count is remembered."""

import contextlib

import msgspec

from agentops.events.ledger import DEFINITION, ledger
from agentops.git import refs, remotes
from agentops.git.repo import Repo
from agentops.state.memo import Memo
from agentops.store.event import fingerprint
from agentops.store.store import Store


class _Count(msgspec.Struct, frozen=True):
    """`published` stands for what the remote had, and `state` and `tips` for what this clone had."""

    published: str
    state: str
    tips: list[str]
    events: int | None


def unpublished(repo: Repo) -> int | None:
    """None if nothing was ever published."""
    remote = remotes.team_remote(repo)
    if not remote:
        return 0
    store = ledger(repo)
    published = fingerprint([remote, refs.listing(repo, *DEFINITION.seen_prefixes, *DEFINITION.fetched_refs)])
    state = store.state()
    with contextlib.closing(Memo(repo)) as memo:
        last = _last_count(memo, published)
        if last and (last.state == state or last.events is None):
            return last.events
        events = _count(store, remote, last)
        heads = store.reader.heads()
        # An event that arrived during the count must not be counted again.
        if store.reader.state(heads) == state:
            memo.put("unpublished", "", msgspec.json.encode(_Count(published, state, heads.all(), events)))
    return events


def _last_count(memo: Memo, published: str) -> _Count | None:
    stored = memo.get("unpublished", "")
    last = msgspec.json.decode(stored, type=_Count) if stored else None
    return last if last and last.published == published else None


def _count(store: Store, remote: str, last: _Count | None) -> int | None:
    if last and last.events and store.reader.includes(store.reader.heads().all(), last.tips):
        return last.events + store.unpublished(remote, besides=last.tips)
    return store.unpublished(remote) if last or store.last_seen(remote) else None
