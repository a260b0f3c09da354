"""Carried coverage: a passed edit still counts on newer content, when it is exactly the clean merge of the two.

The cases, in the order in which they are tried:

1. One edit. Upstream changed the same file elsewhere, or renamed it.
2. Several edits. They passed apart, and were then committed one after another.
3. A moved file. The verdict moved a file that upstream has edited, so git took upstream's edit along.
4. A stacked edit. It passed on top of another edit, which has since landed in a carried form.

In the names here, `was` is the state that an edit started from when it passed.
"""

import collections
import functools
from collections.abc import Callable, Iterator

import msgspec

from agentops.gate.added_lines import AddedLines
from agentops.gate.chain import Chains, State
from agentops.gate.reasons import Reason
from agentops.gate.reconstruct import EditReconstructor
from agentops.git import attributes, changes
from agentops.git.changes import Change, CommitChange
from agentops.state.memo import Memo
from agentops.state.verdict_index import RECENT_VERDICTS, Edge, IndexedVerdict

# These bound the work for a path, however many verdicts and commits it has had.
_RENAME_WINDOW = 1000
_EARLIER_STATES = 6
_DELETIONS = 50
_LOST_BASES = 20
_LIKELY = 2
_FEWEST_TRIES = 16
_MERGED_BYTES = 16 << 20
_COMPARED_BYTES = 8 << 20


class RebaseMatcher:
    """Searches from one start, for the paths in `wanted` that no chain covers."""

    def __init__(
        self,
        chains: Chains,
        reconstructor: EditReconstructor,
        start: str | None,
        tips: list[str],
        wanted: changes.Changes,
    ) -> None:
        self.near_misses: dict[str, Reason] = {}
        self._chains = chains
        self._verdict_index = chains.verdict_index
        self._repo = chains.verdict_index.repo
        self._reconstructor = reconstructor
        self._start = start
        self._tips = tips
        self._wanted = wanted
        self._memo = Memo(self._repo)
        self._added_lines = AddedLines(chains, reconstructor)
        self._renames = functools.cache(functools.partial(changes.renames, self._repo))
        self._old_names = functools.cache(self._find_old_names)
        self._recent = functools.cache(self._recent_edits)
        self._added_by: dict[str, set[str]] = {}

    def close(self) -> None:
        self._memo.close()

    def find(self, change: Change) -> list[Edge] | None:
        for case in (self._one_edit, self._several_edits, self._moved_file, self._stacked_edit):
            if edges := case(change):
                return edges
        return None

    # 1. One edit

    def _one_edit(self, change: Change) -> list[Edge] | None:
        if not (change.before and change.after):
            return None
        tried = []
        for path, was in self._possible_starts(change):
            if edges := self._carry(path, was, change, union=False):
                return edges
            tried.append((path, was))
        if tried and self._merges_by_union(change.path):
            for path, was in tried:
                if edges := self._carry(path, was, change, union=True):
                    return edges
        return None

    def _possible_starts(self, change: Change) -> Iterator[tuple[str, str]]:
        """The names and states from which the change may have passed."""
        for path, was in self._readable_starts(change):
            if (path, was) != (change.path, change.before) and not self._added_lines.rule_out(path, was, change):
                yield path, was

    def _readable_starts(self, change: Change) -> Iterator[tuple[str, str]]:
        for path in self._names(change.path):
            for was in self._worth_trying(path, change):
                if self._reconstructor.can_read(path, was):
                    yield path, was

    def _carry(self, path: str, was: str, change: Change, *, union: bool) -> list[Edge] | None:
        passed = self._reconstructor.passed_state(path, was, change, self._has_verdict(path), union=union)
        if passed in (None, was):
            return None
        edit = Change(path, was, passed)
        edges = self._chains.find(edit)
        if not edges:
            reason = self._chains.why_uncovered(edit)
            if reason.code == "needs_basis":
                self.near_misses.setdefault(change.path, reason)
            return None
        # Upstream may have moved the file to where the policy asks for more.
        if lacking := self._chains.lacking_basis(edges, change.path):
            self.near_misses[change.path] = lacking
            return None
        verdict = self._verdict_index.get(edges[-1].verdict_id)
        assert verdict
        if not self._is_published(path, was, verdict):
            self.near_misses[change.path] = Reason("unpublished_base", verdict)
            return None
        # The verdict is spent if the edit landed, in this form or another carried one, and was undone.
        path_history = self._chains.path_history
        if path_history.has(verdict, change):
            return None
        for landed in path_history.since(verdict, change.path):
            if self._reconstructor.is_carried(edit, landed, union=union):
                return None
        return edges

    def _is_published(self, path: str, was: str, verdict: IndexedVerdict) -> bool:
        """Usually a commit since the verdict replaced that content, and those commits have been read already."""
        since = self._chains.path_history.since(verdict, path) if self._start in self._tips else []
        return any(step.before == was for step in since) or self._reconstructor.is_published(path, was)

    def _names(self, path: str) -> Iterator[str]:
        """The path, then the names that it had before upstream moved it."""
        yield path
        yield from self._old_names(path)

    def _find_old_names(self, path: str) -> list[str]:
        """Following a rename takes three runs of git, so the names are remembered where no history is missing."""
        commit = self._created_in.get(path)
        if not commit:
            return []
        if self._repo.shallow or self._reconstructor.is_partial_clone:
            return self._follow_renames(commit, path)
        if known := self._memo.get("old names", f"{commit} {path}"):
            return msgspec.json.decode(known, type=list[str])
        names = self._follow_renames(commit, path)
        if names:
            self._memo.put("old names", f"{commit} {path}", msgspec.json.encode(names))
        return names

    def _follow_renames(self, commit: str | None, path: str) -> list[str]:
        names = []
        while commit and (old := self._renames(commit).get(path)):
            path = old
            names.append(path)
            commit = _creations(self._history(f"{commit}^", [path])).get(path)
        return names

    def _worth_trying(self, path: str, change: Change) -> Iterator[str]:
        """The states that recent verdicts started from, newest first. Each costs a merge of the whole file."""
        recent = [edit for edit in self._recent(path) if edit.before]
        likely = _starting_states(recent[:_LIKELY])
        yield from likely
        if len(recent) <= _LIKELY:
            return
        # An edit that landed as it passed is spent, unless the file has been back in the state before it.
        landed = self._landed.get(path, [])
        times_left = collections.Counter(step.before for step in landed)
        spent = {step for step in landed if times_left[step.before] == 1}
        others = _starting_states([edit for edit in recent if edit not in spent and edit.before not in likely])
        affordable = _MERGED_BYTES // (self._reconstructor.size(change) + 1)
        yield from self._reconstructor.without_missing(others[: max(affordable, _FEWEST_TRIES)])

    def _merges_by_union(self, path: str) -> bool:
        return bool(self._recent(path)) and path in self._union_paths

    @functools.cached_property
    def _union_paths(self) -> set[str]:
        if not self._start:
            return set()
        return attributes.merged_by_union(self._repo, self._start, self._wanted)

    # 2. Several edits

    def _several_edits(self, change: Change) -> list[Edge] | None:
        committed = self._committed_states.get(change.path, [])
        between = [state for state in dict.fromkeys(committed) if state not in (change.before, change.after)]
        if not between or self._ends_unjudged(change, between):
            return None
        reached: dict[State, list[Edge]] = {change.before: []}
        near_miss = self.near_misses.get(change.path)
        for state in [*between, change.after]:
            newest_first = list(reversed(reached))[:_EARLIER_STATES]
            for earlier in dict.fromkeys([*newest_first, change.before]):
                step = Change(change.path, earlier, state)
                if edges := self._chains.find(step) or self._one_edit(step) or self._moved_file(step):
                    reached[state] = reached[earlier] + edges
                    # What nearly covered this step is no reason for a later one to be uncovered.
                    self.near_misses.pop(change.path, None)
                    if near_miss:
                        self.near_misses[change.path] = near_miss
                    break
        return reached.get(change.after)

    def _ends_unjudged(self, change: Change, between: list[State]) -> bool:
        """Whether surely nothing covers the last step, from whichever state. Then the steps before it need no merge."""
        earlier = [*reversed(between), change.before]
        if not (change.after and all(earlier)) or not self._recent(change.path):
            return False
        arriving = self._verdict_index.arriving(change.path, change.after)
        if any(self._chains.grants.refusal(edge.verdict_id) is None for edge in arriving):
            return False
        if len(earlier) * self._reconstructor.size(change) > _COMPARED_BYTES:
            return False
        new_lines = self._added_lines.new_in(change.after, earlier)
        if not new_lines:
            return False
        for path, was in self._readable_starts(change):
            # An edit that passed on top of this one does not lead to it, unless a union merge puts lines back.
            if was == change.after and not self._merges_by_union(change.path):
                continue
            if not self._added_lines.never_passed(path, was, new_lines):
                return False
        return True

    @functools.cached_property
    def _committed_states(self) -> dict[str, list[State]]:
        """The states that each path went through after the start, oldest first."""
        if not self._tips:
            return {}
        revisions = [*self._tips, f"^{self._start}"] if self._start else self._tips
        states: dict[str, list[State]] = {}
        for step in changes.steps(self._repo, revisions, self._wanted, "--topo-order", "--reverse"):
            states.setdefault(step.change.path, []).append(step.change.after)
        return states

    # 3. A moved file

    def _moved_file(self, change: Change) -> list[Edge] | None:
        if change.before and change.after:
            return None
        if change.after:
            pairs = [(deleted, change) for deleted in self._deleted]
        else:
            pairs = [(change, added) for added in self._added_with(change)]
        for deleted, added in pairs:
            if edges := self._carry_move(deleted, added):
                return edges
        return None

    def _carry_move(self, deleted: Change, added: Change) -> list[Edge] | None:
        moved = Change(deleted.path, deleted.before, added.after)
        for deletion in self._deletions(deleted.path):
            was = deletion.change.before
            if not was or was == deleted.before or added.path not in self._additions(deletion.verdict_id):
                continue
            if self._chains.objection(deletion):
                continue
            passed = self._reconstructor.passed_state(deleted.path, was, moved, self._has_verdict(added.path))
            edges = self._chains.find(Change(added.path, None, passed)) if passed else None
            if edges and self._reconstructor.is_published(deleted.path, was):
                return [deletion, *edges]
        return None

    @functools.cached_property
    def _deleted(self) -> list[Change]:
        """The wanted deletions of files that some verdict deleted too."""
        deleted = [change for change in self._wanted.values() if change.after is None]
        return [change for change in deleted if self._deletions(change.path)][:_DELETIONS]

    def _added_with(self, deleted: Change) -> list[Change]:
        """The wanted additions that a verdict made together with this deletion."""
        added = {path for edge in self._deletions(deleted.path) for path in self._additions(edge.verdict_id)}
        return [change for change in self._wanted.values() if change.before is None and change.path in added]

    def _deletions(self, path: str) -> list[Edge]:
        return self._verdict_index.arriving(path, None, limit=_EARLIER_STATES)

    def _additions(self, verdict_id: str) -> set[str]:
        if verdict_id not in self._added_by:
            its_changes = self._verdict_index.changes(verdict_id)
            self._added_by[verdict_id] = {change.path for change in its_changes if change.before is None}
        return self._added_by[verdict_id]

    # 4. A stacked edit

    def _stacked_edit(self, change: Change) -> list[Edge] | None:
        """No commit holds the content that the edit passed on. It is recovered from the landed form of the other."""
        if not (change.before and change.after and self._start):
            return None
        beneath = self._edits_with_lost_result(change.path)
        if not beneath or self._cannot_rest_on(beneath, change):
            return None
        # Oldest first, since each edit of a stack starts from the result of the one before.
        recovered = [edit for edit in reversed(beneath) if self._recover_result(edit)]
        if not recovered:
            return None
        return self._one_edit(change) or self._several_edits(change)

    def _edits_with_lost_result(self, path: str) -> list[Change]:
        """The edits on whose result another edit passed, although no commit before the start has it. Newest first."""
        recent = self._recent(path)
        built_on = {edit.before for edit in recent}
        beneath = [edit for edit in dict.fromkeys(recent) if edit.before and edit.after in built_on]
        if not beneath:
            return []
        in_history = {state for step in self._landed.get(path, []) for state in (step.before, step.after)}
        return [edit for edit in beneath if edit.after not in in_history][:_LOST_BASES]

    def _cannot_rest_on(self, beneath: list[Change], change: Change) -> bool:
        """The added lines can tell only for a single edit. A change made of several commits may hold several."""
        if change.path in self._committed_states:
            return False
        return all(self._added_lines.rule_out(change.path, edit.after, change) for edit in beneath)

    def _recover_result(self, edit: Change) -> bool:
        landed = self._landed.get(edit.path, [])[:_LOST_BASES]
        likely = (step for step in landed if self._added_lines.may_be_carried(edit, step))
        return self._reconstructor.recover(edit, likely)

    # What the cases share

    def _recent_edits(self, path: str) -> list[Change]:
        return [edge.change for edge in self._verdict_index.recent(path, RECENT_VERDICTS)]

    def _has_verdict(self, path: str) -> Callable[[str], bool]:
        return lambda state: bool(self._verdict_index.arriving(path, state, limit=1))

    @functools.cached_property
    def _created_in(self) -> dict[str, str]:
        return _creations(self._before_start)

    @functools.cached_property
    def _landed(self) -> dict[str, list[Change]]:
        """The changes to each path before the start, newest first."""
        landed: dict[str, list[Change]] = {}
        for step in self._before_start:
            landed.setdefault(step.change.path, []).append(step.change)
        return landed

    @functools.cached_property
    def _before_start(self) -> list[CommitChange]:
        return self._history(self._start, list(self._wanted)) if self._start else []

    def _history(self, newest: str, wanted: list[str]) -> list[CommitChange]:
        window = ("--first-parent", f"--max-count={_RENAME_WINDOW}", "--min-parents=1")
        return list(changes.steps(self._repo, [newest], set(wanted), *window))


def _starting_states(edits: list[Change]) -> list[str]:
    return list(dict.fromkeys(edit.before for edit in edits if edit.before))


def _creations(steps: list[CommitChange]) -> dict[str, str]:
    """For each path, the newest commit that created it."""
    return {step.change.path: step.commit for step in reversed(steps) if not step.change.before}
