"""A judged change may be split over commits, but it is pushed whole."""

from agentops.gate.standing import Standing
from agentops.git import changes
from agentops.state.rulings import WAIVER, Ruling

_LOOKUPS_BEFORE_LISTING = 4


class Whole:
    def __init__(self, standing: Standing, tree: str, known: dict[str, str | None]) -> None:
        self._standing = standing
        self._tree = tree
        self._states = known
        self._lookups = 0
        self._left_out: dict[str, str | None] = {}

    def left_out(self, ruling: Ruling) -> str | None:
        """A path of this verdict that is still as it was before, although no later verdict put it back."""
        if ruling.id not in self._left_out:
            self._left_out[ruling.id] = None if ruling.kind == WAIVER else self._find(ruling)
        return self._left_out[ruling.id]

    def _find(self, ruling: Ruling) -> str | None:
        rulings, policy = self._standing.rulings, self._standing.policy
        judged = [change for change in rulings.changes(ruling.id) if policy.gates(change.path)]
        self._look_up({change.path for change in judged if change.path not in self._states})
        for change in judged:
            if self._states.get(change.path) == change.before:
                later = rulings.arriving_after(change.path, change.before, ruling.id)
                if all(self._standing.weigh(edge.ruling)[1] for edge in later):
                    return change.path
        return None

    def _look_up(self, unknown: set[str]) -> None:
        if unknown and self._lookups <= _LOOKUPS_BEFORE_LISTING:
            everything = self._lookups == _LOOKUPS_BEFORE_LISTING
            self._lookups += 1
            self._states |= dict.fromkeys(unknown)
            self._states |= changes.states(self._standing.rulings.repo, self._tree, None if everything else unknown)
