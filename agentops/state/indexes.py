"""Where the gate and the audit get their indexes."""

import contextlib
from collections.abc import Iterator

from agentops.git.repo import Repo
from agentops.state.event_index import EventIndex
from agentops.state.validity import Validity
from agentops.state.verdict_index import VerdictIndex


class Indexes:
    """Those in the cache."""

    def events(self, repo: Repo) -> EventIndex:
        return EventIndex(repo)

    def verdicts(self, repo: Repo) -> VerdictIndex:
        return VerdictIndex(repo)

    @contextlib.contextmanager
    def opened(self, repo: Repo) -> Iterator[tuple[EventIndex, Validity]]:
        with contextlib.closing(self.events(repo)) as events, contextlib.closing(self.verdicts(repo)) as verdicts:
            yield events, Validity(verdicts)


CACHED = Indexes()
