"""Work items and handoffs."""

from agentops.events.base import Body, EventId


class Handoff(Body, frozen=True):
    """What whoever goes on has to know. `source` tells an imported one when it is imported again."""

    type = "handoff"
    verbatim = frozenset({"branch"})

    summary: str = ""
    next_steps: list[str] = []
    blockers: list[str] = []
    questions: list[str] = []
    recipient: str = ""
    intent: EventId | None = None
    item: str | None = None
    branch: str | None = None
    source: str | None = None

    def searchable_text(self) -> str:
        return "\n".join(filter(None, (self.summary, *self.next_steps, *self.blockers, *self.questions)))


class HandoffClosure(Body, frozen=True):
    type = "handoff-closure"

    handoff: EventId
    reason: str = ""


TYPES = (Handoff, HandoffClosure)
