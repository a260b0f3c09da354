"""What was learned."""

from agentops.events.base import Body, EventId


class Learning(Body, frozen=True):
    type = "learning"
    verbatim = frozenset({"paths"})

    text: str
    paths: list[str] = []
    intent: EventId | None = None

    def touched_paths(self) -> list[str]:
        return self.paths


TYPES = (Learning,)
