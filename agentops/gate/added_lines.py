"""Rules out old verdicts without a merge.

A merge invents no lines, so each line that a carried edit adds was in the file as it passed.
"""

from agentops.gate.chain import Chains, State
from agentops.gate.reconstruct import EditReconstructor
from agentops.git.changes import Change

# Reading more versions than this would take longer than the merge that it might save.
_MOST_STATES = 8

Lines = frozenset[bytes]


class AddedLines:
    def __init__(self, chains: Chains, reconstructor: EditReconstructor) -> None:
        self._chains = chains
        self._reconstructor = reconstructor
        self._added: dict[Change, Lines] = {}
        self._lacked: dict[State, bytes] = {}
        self._ruled_out: dict[tuple[str, Lines], set[State]] = {}

    def rule_out(self, path: str, was: State, now: Change) -> bool:
        """Whether `now` is surely no carried form of an edit that passed from `was`."""
        return self.never_passed(path, was, self._added_by(now))

    def never_passed(self, path: str, was: State, added: Lines) -> bool:
        """Whether each state that valid verdicts lead to from `was` surely lacks one of these lines."""
        # The states from which an earlier call has already followed all verdicts.
        ruled_out = self._ruled_out.setdefault((path, added), set())
        reached: list[State] = [was]
        for state in reached:
            for edge in self._chains.leaving(path, state):
                if len(reached) > _MOST_STATES:
                    return False
                passed = edge.change.after
                may_match = not self._lacks_one(passed, added)
                if may_match and not self._chains.grants.refusal(edge.verdict_id):
                    return False
                if not may_match and passed not in reached and passed not in ruled_out:
                    reached.append(passed)
        ruled_out.update(reached)
        return True

    def may_be_carried(self, edit: Change, now: Change) -> bool:
        """False if `now` is surely not this edit on newer content. Each must hold the lines that the other adds."""
        if self._lacks_one(now.after, self._added_by(edit)):
            return False
        return not self._lacks_one(edit.after, self._added_by(now))

    def new_in(self, state: State, earlier: list[State]) -> Lines:
        """The lines that none of the earlier states has. There are none if this clone lacks some content."""
        content = self._content(state)
        lines = frozenset(content.splitlines() if content else ())
        for content in map(self._content, earlier):
            if content is None or not lines:
                return frozenset()
            lines = lines.difference(content.splitlines())
        return lines

    def _added_by(self, change: Change) -> Lines:
        if change not in self._added:
            self._added[change] = self.new_in(change.after, [change.before])
        return self._added[change]

    def _lacks_one(self, state: State, added: Lines) -> bool:
        if self._lacked.get(state) in added:
            return True
        content = self._content(state) if added else None
        if content is None:
            return False
        # Searching for one line is much quicker than splitting the file, and it nearly always decides.
        longest = max(added, key=len)
        lacked = {longest} if longest not in content else added.difference(content.splitlines())
        if lacked:
            self._lacked[state] = min(lacked)
        return bool(lacked)

    def _content(self, state: State) -> bytes | None:
        """None if this clone does not have it."""
        return self._reconstructor.content_here(state) if state else b""
