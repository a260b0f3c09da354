"""A judged change may be split over commits, but it is pushed whole."""

from agentops.gate.standing import Standing
from agentops.git import changes
from agentops.git.repo import Repo
from agentops.state.rulings import WAIVER, Ruling

_LOOKUPS_BEFORE_LISTING = 4


class Tree:
    """The states of a tree's paths, read as they are asked for."""

    def __init__(self, repo: Repo, name: str, known: changes.Changes) -> None:
        self._repo = repo
        self._name = name
        self._states = {path: change.after for path, change in known.items()}
        self._lookups = 0

    def states(self, wanted: list[str]) -> list[str | None]:
        unknown = {path for path in wanted if path not in self._states}
        if unknown and self._lookups <= _LOOKUPS_BEFORE_LISTING:
            everything = self._lookups == _LOOKUPS_BEFORE_LISTING
            self._lookups += 1
            self._states |= dict.fromkeys(unknown)
            self._states |= changes.states(self._repo, self._name, None if everything else unknown)
        return [self._states.get(path) for path in wanted]


class Whole:
    def __init__(self, standing: Standing, trees: list[Tree]) -> None:
        self._standing = standing
        self._trees = trees
        self._left_out: dict[str, str | None] = {}

    def left_out(self, ruling: Ruling) -> str | None:
        """A path of this verdict that every tree has as it was before, although no later verdict put it back."""
        if ruling.id not in self._left_out:
            self._left_out[ruling.id] = None if ruling.kind == WAIVER else self._find(ruling)
        return self._left_out[ruling.id]

    def _find(self, ruling: Ruling) -> str | None:
        rulings, policy = self._standing.rulings, self._standing.policy
        missing = [change for change in rulings.changes(ruling.id) if policy.gates(change.path)]
        for tree in self._trees:
            states = tree.states([change.path for change in missing])
            missing = [change for change, state in zip(missing, states, strict=True) if state == change.before]
        for change in missing:
            later = rulings.arriving_after(change.path, change.before, ruling.id)
            if all(self._standing.weigh(edge.ruling)[1] for edge in later):
                return change.path
        return None
