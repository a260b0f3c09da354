"""An intent is done once the changes of its last PASS or waiver are on a trunk, here or on the team's remote."""

import contextlib
from functools import cached_property

from agentops.errors import IncompleteHistory
from agentops.events.verdict import Result, Verdict
from agentops.git import changes, history
from agentops.git.changes import Change, CommitChange, blob_of
from agentops.state import own_intents, trunks
from agentops.state.event_index import EventIndex, Filter
from agentops.state.memo import Memo
from agentops.state.validity import Validity
from agentops.state.verdict_index import IndexedVerdict, VerdictIndex
from agentops.store.event import fingerprint

_LOOKUPS_BEFORE_LISTING = 20
_MERGES_FOR_A_PATH = 10


class Landings:
    def __init__(self, event_index: EventIndex) -> None:
        self._event_index = event_index
        self._repo = event_index.repo
        self._verdict_index = VerdictIndex(self._repo)
        self._validity = Validity(self._verdict_index)
        self._memo = Memo(self._repo)
        self._lookups = 0

    def is_done(self, intent_id: str) -> bool:
        last = self._event_index.latest(Filter([Verdict.type], intent_id))
        cover = last.id if last and last.result == Result.PASS else own_intents.last_waiver(self._repo, intent_id)
        if cover is None or self._validity.revocation(cover):
            return False
        self._lookups += 1
        if self._lookups > _LOOKUPS_BEFORE_LISTING:
            return self._has_landed(cover)
        # Hooks ask again and again, and the answer changes only when a branch moves.
        known = self._memo.get("landed", cover) or b""
        if not known.startswith(self._refs):
            known = self._refs + (b" yes" if self._has_landed(cover) else b" no")
            self._memo.put("landed", cover, known)
        return known.endswith(b" yes")

    def _has_landed(self, verdict_id: str) -> bool:
        verdict = self._verdict_index.get(verdict_id)
        if verdict is None or not self._tips:
            return False
        passed = self._verdict_index.changes(verdict_id)
        gated = [change for change in passed if self._validity.policy.gates(change.path)] or passed
        try:
            states = self._states_since(verdict, [change.path for change in gated])
        except IncompleteHistory:
            return False
        return bool(gated) and all(self._is_among(change, states.get(change.path, [])) for change in gated)

    def _states_since(self, verdict: IndexedVerdict, wanted: list[str]) -> dict[str, list[str | None]]:
        """The states that the trunks gave each path after the verdict's base, oldest first."""
        boundaries = [commit for commit in (verdict.base, verdict.fork_point) if commit]
        if self._lookups <= _LOOKUPS_BEFORE_LISTING:
            revisions = [*self._tips, *(f"^{commit}" for commit in boundaries)]
            steps = list(changes.steps(self._repo, revisions, set(wanted), "--topo-order", "--reverse"))
        else:
            # With many intents, one look at the whole history is quicker.
            position = self._positions
            base = max((position.get(commit, -1) for commit in boundaries), default=-1)
            steps = [step for path in wanted for step in self._all_steps.get(path, []) if position[step.commit] > base]
        states: dict[str, list[str | None]] = {}
        for step in steps:
            states.setdefault(step.change.path, []).append(step.change.after)
        return states

    def _is_among(self, change: Change, states: list[str | None]) -> bool:
        """After a rebase, the edit is there if merging it in again changes nothing."""
        if change.after in states:
            return True
        if not (states and change.before and change.after):
            return False
        from agentops.git.blobs import Blobs

        with contextlib.closing(Blobs(self._repo)) as blobs:
            before, after = blobs.read(blob_of(change.before)), blobs.read(blob_of(change.after))
            if before is None or after is None or before == after:
                return False
            for state in dict.fromkeys([states[-1], *states[:_MERGES_FOR_A_PATH]]):
                content = blobs.read(blob_of(state)) if state else None
                if content is not None and blobs.merge(before, content, after) == content:
                    return True
        return False

    @cached_property
    def _refs(self) -> bytes:
        return fingerprint(history.branch_listing(self._repo)).encode()

    @cached_property
    def _tips(self) -> list[str]:
        team = trunks.of_team(self._repo, self._repo.head())
        local = [tip for name, tip in trunks.own_branches(self._repo).tips.items() if team.includes(name)]
        return list(dict.fromkeys([*team.tips, *local]))

    @cached_property
    def _graph(self) -> dict[str, list[str]]:
        return history.graph(self._repo, self._tips, "--topo-order", "--reverse")

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {commit: position for position, commit in enumerate(self._graph)}

    @cached_property
    def _all_steps(self) -> dict[str, list[CommitChange]]:
        found: dict[str, list[CommitChange]] = {}
        for step in changes.steps_of(self._repo, self._graph, self._event_index.paths()):
            found.setdefault(step.change.path, []).append(step)
        return found
