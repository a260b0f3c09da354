"""Tells whether an answer that was worked out from the verdict index would still be the same."""

import msgspec
from blake3 import blake3

from agentops.git.repo import Repo
from agentops.state.verdict_index import Source, VerdictIndex


class Reads(msgspec.Struct, frozen=True):
    """The keys that were looked up, and a digest of what they found."""

    keys: list[str]
    digest: str


class RecordingVerdictIndex(VerdictIndex):
    """Every question looks up keys, and records never change. So an answer holds while its keys find the same ones."""

    def __init__(self, repo: Repo) -> None:
        super().__init__(repo)
        self._first_found: dict[str, bytes] = {}

    def reads(self) -> Reads:
        """All that has been read so far."""
        return Reads(list(self._first_found), _digest(list(self._first_found.values())))

    def finds_the_same(self, reads: Reads) -> bool:
        look_up = super()._postings
        return self.ask(lambda source: _digest([look_up(source, key) for key in reads.keys])) == reads.digest

    def _postings(self, source: Source, key: str) -> bytes:
        found = super()._postings(source, key)
        # If an event arrives between two look-ups, the first one makes the answer stale.
        self._first_found.setdefault(key, found)
        return found


def _digest(found: list[bytes]) -> str:
    return blake3(msgspec.msgpack.encode(found)).hexdigest()
