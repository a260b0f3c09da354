"""Rebuilds what a rebased edit looked like when it passed. The ledger holds its id, never its content."""

from collections.abc import Callable, Iterable
from functools import cached_property

from agentops.git.blobs import Blobs, blob_id
from agentops.git.changes import Change, blob_of
from agentops.git.repo import Repo

_FILE_MODES = {"100644", "100755"}


class EditReconstructor:
    """In the names here, `was` to `passed` is the edit as it passed, and `now` is that edit on newer content."""

    def __init__(self, repo: Repo, published: list[str]) -> None:
        self._repo = repo
        self._published = published
        self._recovered: dict[str, bytes] = {}
        self._readable: set[str] = set()
        self._blobs = Blobs(repo)

    def close(self) -> None:
        self._blobs.close()

    def is_published(self, path: str, state: str) -> bool:
        """Content that only this clone has must not decide anything, or clones would answer differently."""
        from agentops.gate import published

        blob = blob_of(state)
        if blob in self._recovered:
            return True
        question = ("published", frozenset(self._published), path, blob)
        return self._repo.once(question, lambda: published.is_published(self._repo, self._published, path, blob))

    def content_here(self, state: str) -> bytes | None:
        """None if it is not on this disk."""
        return self._recovered.get(blob_of(state)) or self._blobs.read(blob_of(state))

    def can_read(self, path: str, state: str) -> bool:
        if state not in self._readable and self._content(path, state) is not None:
            self._readable.add(state)
        return state in self._readable

    def without_missing(self, states: list[str]) -> list[str]:
        """Leaves out, with one question to git, content that `can_read` would look for in vain."""
        if self.is_partial_clone:
            return states
        missing = self._blobs.missing([blob_of(state) for state in states]).difference(self._recovered)
        return [state for state in states if blob_of(state) not in missing]

    def size(self, change: Change) -> int:
        content = self._content(change.path, change.after) if change.after else None
        return len(content or b"")

    def recover(self, edit: Change, landed: Iterable[Change]) -> bool:
        """Get back the content after an edit from the form in which it landed. Every clone can, so it is published."""
        if not edit.before:
            return False
        for step in landed:
            found = self._reconstruct(edit.path, edit.before, step, lambda state: state == edit.after, union=False)
            if found and self.is_published(edit.path, edit.before):
                state, content = found
                self._recovered[blob_of(state)] = content
                return True
        return False

    def is_carried(self, edit: Change, now: Change, *, union: bool = False) -> bool:
        """Whether `now` is this edit on newer content."""
        if not edit.before:
            return False
        return bool(self._reconstruct(edit.path, edit.before, now, lambda state: state == edit.after, union=union))

    def is_part(self, edit: Change, now: Change) -> bool:
        """Whether `now` adds some of the hunks of this edit to a file that has some others of them, or none."""
        states = (edit.before, now.before, now.after, edit.after)
        if not (edit.before and now.before and now.after and edit.after):
            return False
        modes = {_mode(edit.before), _mode(edit.after)}
        if not modes <= _FILE_MODES or _mode(now.after) not in modes:
            return False
        original, before, after, passed = (self._content(edit.path, state) for state in states if state)
        if original is None or before is None or after is None or passed is None:
            return False
        if not set(after.splitlines()) <= {*original.splitlines(), *passed.splitlines()}:
            return False
        # One version has only hunks that another has too, if merging the two adds nothing to the other.
        return (
            self._blobs.merge(original, after, passed) == passed and self._blobs.merge(original, before, after) == after
        )

    def passed_state(
        self, path: str, was: str, now: Change, wanted: Callable[[str], bool], *, union: bool = False
    ) -> str | None:
        """The state whose edit from `was`, merged onto `now.before`, is exactly `now.after`, if it is `wanted`."""
        found = self._reconstruct(path, was, now, wanted, union=union)
        return found[0] if found else None

    def _reconstruct(
        self, path: str, was: str, now: Change, wanted: Callable[[str], bool], *, union: bool
    ) -> tuple[str, bytes] | None:
        if not (now.before and now.after):
            return None
        mode = _passed_mode(_mode(was), _mode(now.before), _mode(now.after))
        if mode is None:
            return None
        original = self._content(path, was)
        before = self._content(now.path, now.before)
        after = self._content(now.path, now.after)
        if original is None or before is None or after is None:
            return None
        passed = self._undo_union(original, before, after) if union else self._blobs.merge(before, original, after)
        if passed is None:
            return None
        state = f"{mode} {blob_id(passed, self._repo.object_format)}"
        if not wanted(state):
            return None
        # The first merge alone would also accept an edit that overwrites what upstream changed.
        if not union and self._blobs.merge(original, before, passed) != after:
            return None
        return state, passed

    def _undo_union(self, original: bytes, before: bytes, after: bytes) -> bytes | None:
        """Guess by taking out the lines that upstream added, then check the guess by merging in either order."""
        lines_before, lines_after = before.splitlines(keepends=True), after.splitlines(keepends=True)
        from_original = _kept(original.splitlines(keepends=True), lines_before).values()
        added_before = set(range(len(lines_before))) - set(from_original)
        added_after = {new for old, new in _kept(lines_before, lines_after).items() if old in added_before}
        passed = self._blobs.merge(_without(lines_before, added_before), original, _without(lines_after, added_after))
        if passed is None or b"\0" in after:
            return None
        for ours, theirs in ((before, passed), (passed, before)):
            if self._blobs.merge_union(original, ours, theirs) == after:
                return passed
        return None

    def _content(self, path: str, state: str) -> bytes | None:
        content = self.content_here(state)
        if content is None and self.is_partial_clone and self.is_published(path, state):
            return self._repo.read(blob_of(state))
        return content

    @cached_property
    def is_partial_clone(self) -> bool:
        return any(key.endswith((".promisor", ".partialclone")) for key in self._repo.settings)


def _mode(state: str) -> str:
    return state.partition(" ")[0]


def _passed_mode(was: str, before: str, after: str) -> str | None:
    """The mode after the edit as it passed. None if these are not all files, or if it undoes upstream's mode."""
    if not {was, before, after} <= _FILE_MODES:
        return None
    if before == after:
        return was
    return None if after == was else after


def _without(lines: list[bytes], dropped: set[int]) -> bytes:
    return b"".join(line for number, line in enumerate(lines) if number not in dropped)


def _kept(old: list[bytes], new: list[bytes]) -> dict[int, int]:
    """Old line number to new line number, for the lines that both have."""
    from difflib import SequenceMatcher

    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}
