"""Repairs a store in this clone. docs/guides/recovery.md lists the kinds of damage."""

import contextlib
import os
import re
from collections.abc import Collection

from agentops.errors import GitError, NotAStore
from agentops.git import commits, refs
from agentops.git.commits import Commit
from agentops.store import codec, damage
from agentops.store.append import Writer
from agentops.store.cache import folder_of
from agentops.store.definition import Invalid, Unreadable
from agentops.store.journal import Journal
from agentops.store.salvage import Salvage, read_what_is_left
from agentops.wording import plural


class Repair:
    """`done` says in words what was repaired."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._reader = writer.reader
        self._repo = writer.reader.repo
        self._definition = writer.reader.definition
        self._journal = Journal(self._repo, self._definition.ref)
        self._tip_is_lost = False
        self._own: str | None = None
        self.done: list[str] = []
        self.new_ids: dict[str, str] = {}

    def close(self) -> None:
        self._journal.close()

    def clear_obstacles(self) -> None:
        """Remove what would stop git itself from fetching, and put back the commits that the journal has."""
        repo, definition = self._repo, self._definition
        if not definition.owns_ref and self._may_be_foreign():
            raise NotAStore(definition.ref)
        for name in damage.stale_locks(repo, definition):
            os.remove(name)
            self.done.append(f"removed the stale lock {name}")
        listed = refs.listing(repo, definition.ref, *definition.other_refs(repo), *definition.seen_prefixes)
        refs.note(repo, dict.fromkeys(refs.listing(repo, f"{definition.own_refs}/incoming")))
        self._move_corrupt_objects_aside([*listed.values(), *self._journal.event_ids()])
        self._journal.restore_objects()
        present = commits.existing(repo, [value for value in listed.values() if value != refs.BROKEN])
        for ref, value in listed.items():
            if value in present:
                continue
            refs.delete(repo, ref)
            self.done.append(f"reset {ref}, which pointed to no commit")
            if ref == definition.ref and self._journal.last_tip() not in self._journal.event_ids():
                self._tip_is_lost = True

    def plan(self, remote_tips: Collection[str], tolerated: Collection[str], *, from_journal: bool = True) -> Salvage:
        """The history that holds this clone's events and those under `remote_tips`."""
        repo, definition = self._repo, self._definition
        other_refs = definition.other_refs(repo)
        listed = refs.listing(repo, definition.ref, *other_refs)
        self._own = listed.get(definition.ref)
        tips = {*remote_tips, *(listed[ref] for ref in (definition.ref, *other_refs) if ref in listed)} - {refs.BROKEN}
        if last_tip := self._journal.last_tip():
            tips.add(last_tip)
        if from_journal:
            tips.update(self._journal.event_ids())
        found, gone = read_what_is_left(repo, tips)
        if gone or self._tip_is_lost:
            found |= read_what_is_left(repo, self._stray_events())[0]
        return Salvage(self._reader, found, tolerated)

    def carry_out(self, salvage: Salvage) -> None:
        written = self._journal.event_ids()
        tips, own_commits = salvage.write(set(written.values()))
        if self._writer.reset(tips, own_commits, expected=self._own):
            self.done.append(f"rebuilt {self._definition.ref}" + (f", which was at {self._own}" if self._own else ""))
        self._journal.forget(salvage.superseded.intersection(written) - set(own_commits))
        refs.note(self._repo, dict.fromkeys(self._definition.fetched_refs))
        if salvage.dropped:
            self.done.append(f"left out {plural(len(salvage.dropped), 'invalid commit')}")
        self.new_ids |= salvage.new_ids

    def _may_be_foreign(self) -> bool:
        """Whether the ref holds something else. Where it cannot be read, only a ref that the store has used is ours."""
        repo, definition = self._repo, self._definition
        value = refs.listing(repo, definition.ref).get(definition.ref)
        if value is None:
            return False
        if value != refs.BROKEN and repo.lookup([value])[0]:
            with contextlib.suppress(GitError):
                return not commits.existing(repo, [value]) or bool(self._reader.foreign_roots(value))
        return not self._journal.event_ids() and not refs.listing(repo, *definition.seen_prefixes)

    def _stray_events(self) -> list[str]:
        """The user's own events that no ref leads to any more. Other people's may never have been accepted."""
        email = commits.identity(self._repo).email.lower()
        stray = commits.unreachable(self._repo)
        return [commit.id for commit in commits.read(self._repo, stray, "--no-walk") if self._author(commit) == email]

    def _author(self, commit: Commit) -> str | None:
        with contextlib.suppress(Invalid, Unreadable):
            return codec.decode(self._definition, codec.unseal(commit.message), commit.message).actor.email.lower()
        return None

    def _move_corrupt_objects_aside(self, tips: list[str]) -> None:
        """Git does not write an object whose file exists, even if a power cut has left that file empty."""
        folder = os.path.join(folder_of(self._repo, "local"), "corrupt")
        wanted = "".join(f"{tip}\n" for tip in tips if tip != refs.BROKEN).encode()
        while True:
            said = os.fsdecode(
                self._repo.attempt("rev-list", "--quiet", "--ignore-missing", "--stdin", stdin=wanted).stderr
            )
            named = re.findall(r"object file (.+) is empty|\(stored in (.+)\) is corrupt", said)
            files = {os.path.join(self._repo.root, empty or corrupt) for empty, corrupt in named}
            loose = [file for file in files if re.search(r"/[0-9a-f]{2}/[0-9a-f]+$", file) and os.path.exists(file)]
            if not loose:
                return
            os.makedirs(folder, exist_ok=True)
            for file in loose:
                os.replace(file, os.path.join(folder, "".join(file.split("/")[-2:])))
                self.done.append(f"moved the corrupt object {file} to {folder}")
