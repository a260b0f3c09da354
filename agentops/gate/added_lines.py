"""Rules out old verdicts without a merge.

A merge invents no lines, so each line that a carried edit adds was in the file as it passed.
"""

from agentops.gate.chain import Chains, State
from agentops.gate.reconstruct import EditReconstructor
from agentops.git.changes import Change

# Reading more versions than this would take longer than the merge that it might save.
_MOST_STATES = 8


class AddedLines:
    def __init__(self, chains: Chains, reconstructor: EditReconstructor) -> None:
        self._chains = chains
        self._reconstructor = reconstructor
        self._added: dict[Change, set[bytes]] = {}
        self._lacked: dict[State, bytes] = {}
        self._ruled_out: dict[tuple[str, Change], set[State]] = {}

    def rule_out(self, path: str, was: State, now: Change) -> bool:
        """Whether each state that valid verdicts lead to from `was` surely lacks a line that `now` adds."""
        added = self._added_by(now)
        ruled_out = self._ruled_out.setdefault((path, now), set())
        reached: list[State] = [was]
        for state in reached:
            for edge in self._chains.leaving(path, state):
                after = edge.change.after
                if len(reached) > _MOST_STATES:
                    return False
                if self._lacks_one(after, added):
                    if after not in reached and after not in ruled_out:
                        reached.append(after)
                elif not self._chains.grants.refusal(edge.verdict_id):
                    return False
        ruled_out.update(reached)
        return True

    def may_be_carried(self, edit: Change, now: Change) -> bool:
        """False if `now` is surely not this edit on newer content. Each must hold the lines that the other adds."""
        if self._lacks_one(now.after, self._added_by(edit)):
            return False
        return not self._lacks_one(edit.after, self._added_by(now))

    def _added_by(self, change: Change) -> set[bytes]:
        if change not in self._added:
            before, after = self._lines(change.before), self._lines(change.after)
            self._added[change] = set() if before is None or after is None else after - before
        return self._added[change]

    def _lacks_one(self, state: State, added: set[bytes]) -> bool:
        if self._lacked.get(state) in added:
            return True
        lines = self._lines(state) if added else None
        if lines is None or added <= lines:
            return False
        self._lacked[state] = min(added - lines)
        return True

    def _lines(self, state: State) -> set[bytes] | None:
        """None if this clone does not have the content."""
        content = self._reconstructor.content_here(state) if state else b""
        return None if content is None else set(content.splitlines())
