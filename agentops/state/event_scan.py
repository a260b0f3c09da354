"""Both indexes from one pass over the ledger, for a job that has no cache and reports on a range.

A report says whether the ledger is intact, so the pass checks every commit, unless `ao sync` has just done so.
It keeps only their keys. Either way, a commit is checked when a question finds it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from agentops.events.ledger import ledger
from agentops.events.verdict import Revocation
from agentops.git.repo import Repo
from agentops.state.event_index import EventIndex, Filter, Summary
from agentops.state.indexes import CACHED, Indexes
from agentops.state.verdict_index import VerdictIndex
from agentops.state.verdict_scan import Scan, VerdictScan, claim_of, keys_of
from agentops.store import intact
from agentops.store.event import Body, Event
from agentops.store.read import Entry, Reader

_ID_LENGTH = 64
_TRAILERS = re.compile(rb"\n\nEvent-Id: (?P<id>\w+)\nEvent-Type: .*\n(?:Intent: (?P<intent>.*))?")


def for_one_job(repo: Repo, *, may_write: bool) -> Indexes:
    """A scan cannot take in new events. So a job that may write gets the cache, as does a clone that is being kept."""
    is_kept = VerdictIndex(repo).note_wanted()
    if not (is_kept or may_write):
        return ScannedIndexes(repo)
    from agentops.state import upkeep
    from agentops.state.learnings import Learnings

    # A review's packet quotes the coding standards, which are learnings.
    upkeep.make_with_verdict_index(repo, [EventIndex, Learnings] if may_write else [EventIndex])
    return CACHED


class ScannedIndexes(Indexes):
    def __init__(self, repo: Repo) -> None:
        reader = ledger(repo).reader
        self.scan = Scan(reader)
        self.problems: list[Entry] = []
        self.count = intact.known_count(reader) or 0
        if self.count:
            self._skim(reader)
        else:
            self._check(reader)

    def events(self, repo: Repo) -> EventIndex:
        return EventScan(repo, self)

    def verdicts(self, repo: Repo) -> VerdictIndex:
        return VerdictScan(repo, self.scan)

    def _skim(self, reader: Reader) -> None:
        for commit in reader.unchecked_commits():
            if trailers := _TRAILERS.match(commit.message, commit.message.rfind(b"\n\n")):
                # Only the gate's questions go by the order of clocks.
                keys, clock = claim_of(reader, commit) or ([trailers["id"].decode()], 0)
                if intent := trailers["intent"]:
                    keys.append(_intent_key(intent.decode(errors="replace")))
                self.scan.add(commit.id, keys, clock)

    def _check(self, reader: Reader) -> None:
        # Two commits can hold one event. The hashes of ids take far less memory than the ids.
        seen = set()
        for entry in reader.entries(reader.tips()):
            event = entry.event
            if event is None:
                self.problems.append(entry)
                continue
            seen.add(hash(event.id))
            keys = keys_of(event, entry.commit) or [event.id]
            if intent := getattr(event.body, "intent", None):
                keys.append(_intent_key(intent))
            self.scan.add(entry.commit, keys, event.clock)
        self.count = len(seen)


class EventScan(EventIndex):
    """A question about given events or intents goes to an index in memory, which first takes in just those events.

    Any other question is answered from the cache, which is then made.
    """

    def __init__(self, repo: Repo, scanned: ScannedIndexes) -> None:
        super().__init__(repo)
        self._scanned = scanned
        self._partial = EventIndex(repo)
        self._partial.fold_in_memory(scanned.problems)
        self._taken_keys: set[str] = set()

    def matching(self, prefix: str) -> list[Summary]:
        if len(prefix) != _ID_LENGTH:
            return super().matching(prefix)
        return self._holding([prefix.lower()]).matching(prefix)

    def load(self, ids: Sequence[str]) -> list[Event[Body]]:
        return self._holding(ids).load(ids)

    def commits_in_order(
        self, types: Sequence[str] = (), *, ids: Sequence[str] = (), intents: Sequence[str] = ()
    ) -> Iterator[str]:
        if not (ids or intents):
            return super().commits_in_order(types)
        keys = [*ids, *intents, *map(_intent_key, intents)]
        return self._holding(keys).commits_in_order(types, ids=ids, intents=intents)

    def select(self, wanted: Filter, limit: int | None = None) -> Iterator[Summary]:
        if not wanted.intent or wanted.open_only:
            return super().select(wanted, limit)
        return self._holding([wanted.intent, _intent_key(wanted.intent)]).select(wanted, limit)

    def problems(self) -> list[Entry]:
        return self._holding([Revocation.type]).problems() if self._scanned.problems else []

    def count(self) -> int:
        return self._scanned.count

    def _holding(self, keys: Iterable[str]) -> EventIndex:
        if new := set(keys) - self._taken_keys:
            self._partial.fold_in_memory(self._scanned.scan.entries_with(new))
            self._taken_keys |= new
        return self._partial


def _intent_key(intent_id: str) -> str:
    """The key of the events that name an intent."""
    return f"intent {intent_id}"
