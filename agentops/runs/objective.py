"""What a run is asked to plan."""

import msgspec

from agentops.intents.plans import Planned


class Objective(msgspec.Struct, frozen=True):
    """`text` and `criteria` are frozen whatever the planner says, and `background` is not.

    With `parts`, a person's plan or epic has settled the intents, and at most their scopes are left to plan.
    """

    text: str
    criteria: list[tuple[str, str | None]] = []
    background: str = ""
    item: str | None = None
    item_digest: str | None = None
    depends_on: list[str] = []
    parts: list[Planned] = []
    in_one_intent: bool = False

    @property
    def in_full(self) -> str:
        asked = [f"It must hold that: {text}" for text, check in self.criteria if not check]
        return "\n\n".join(filter(None, [self.text, *asked, self.background]))
