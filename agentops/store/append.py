"""Adds events. Once a call returns, they are on disk."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, cast

from agentops import times
from agentops.errors import AgentOpsError, GitError, ReadOnlyGit
from agentops.git import commits, history, refs, signing
from agentops.git.repo import Repo
from agentops.process import locks
from agentops.store import codec
from agentops.store.definition import Invalid, Merge, Unreadable
from agentops.store.event import Actor, Body, Event
from agentops.store.heads import Heads
from agentops.store.journal import Journal
from agentops.store.read import Chain, Reader
from agentops.wording import listed

_ATTEMPTS = 50

B = TypeVar("B", bound=Body)
T = TypeVar("T")


class Writer:
    def __init__(self, repo: Repo, reader: Reader, actor: Callable[[], Actor]) -> None:
        self.repo = repo
        self.reader = reader
        self._ref = reader.definition.ref
        self._actor = actor

    def append(self, fill: Callable[["Batch"], T], actor: Actor) -> T:
        """Store the events that `fill` adds. It is called again if another writer gets in first."""
        with _one_writer(self.repo):
            for _ in range(_ATTEMPTS):
                found = self.reader.heads()
                # A new event comes after all that its writer could see.
                parent, merges = self._joined(found.own, self._unjoined(found), lambda: actor)
                batch = Batch(self, actor, [parent] if parent else [])
                outcome = fill(batch)
                written = batch.write()
                if not written:
                    return outcome
                if self._move(found.own, written[-1], merges + written):
                    batch.tell_what_was_scrubbed()
                    return outcome
        raise self._contended()

    def join(self, others: Sequence[str]) -> None:
        """Make the ref include other commits, and those that a plain `git fetch` has brought."""
        with _one_writer(self.repo):
            for _ in range(_ATTEMPTS):
                found = self.reader.heads()
                new, merges = self._joined(found.own, [*others, *self._unjoined(found)], self._actor)
                if new == found.own:
                    # A ref that an earlier release wrote is guarded from here on.
                    self._record(new, {})
                    return
                if new and self._move(found.own, new, merges):
                    return
        raise self._contended()

    def reset(self, tips: Sequence[str], written: list[str], expected: str | None) -> bool:
        """Make the ref hold exactly these tips. False if it does already."""
        with _one_writer(self.repo):
            new, merges = self._joined(None, tips, self._actor)
            if new == expected:
                return False
            if self.repo.resolve(self._ref) != expected:
                raise self._contended()
            if expected and not (new and history.is_ancestor(self.reader.repo, expected, new)):
                # The reflog would keep damaged commits, on which `git gc` fails.
                self._record(new, commits.read_raw(self.repo, written + merges))
                refs.delete(self.repo, self._ref)
                expected = None
            if new and not self._move(expected, new, written + merges) and self.reader.tip() != new:
                raise self._contended()
            return True

    def _unjoined(self, found: Heads) -> list[str]:
        repo, own = self.reader.repo, found.own
        waiting = [tip for tip in found.others if not (own and history.is_ancestor(repo, tip, own))]
        return [tip for tip in waiting if self.reader.is_usable(tip, own)]

    def _joined(
        self, tip: str | None, others: Sequence[str], actor: Callable[[], Actor]
    ) -> tuple[str | None, list[str]]:
        """A commit that includes all of these, and the merge commits that had to be written for it."""
        repo = self.reader.repo
        merges: list[str] = []
        for other in others:
            if tip and history.is_ancestor(repo, other, tip):
                continue
            if tip is None or history.is_ancestor(repo, tip, other):
                tip = other
                continue
            merge = Batch(self, actor(), [tip, other])
            merge.add(f"join two {self.reader.definition.noun}s", Merge())
            merges += merge.write()
            tip = merges[-1]
        return tip, merges

    def _move(self, old: str | None, new: str, written: list[str]) -> bool:
        contents = commits.read_raw(self.repo, written)
        try:
            if not refs.swap(self.repo, self._ref, new, old):
                return False
        except GitError as error:
            if left := refs.lock_files(self.repo, [self._ref]):
                raise self.reader.damaged(f"git left the lock file {left[0]}") from error
            raise
        self._record(new, contents)
        return True

    def _record(self, tip: str | None, contents: dict[str, bytes]) -> None:
        with contextlib.closing(Journal(self.repo, self._ref)) as journal:
            journal.record(tip, contents)

    def _contended(self) -> AgentOpsError:
        return AgentOpsError(f"other writers kept moving {self._ref}; nothing was stored, so try again")


class Batch:
    """A run of events whose ids are known as they are added, so that later ones can name earlier ones."""

    def __init__(self, writer: Writer, actor: Actor, parent_commits: list[str]) -> None:
        reader = writer.reader
        self._repo = writer.repo
        self._definition = reader.definition
        self._actor = actor
        self._parent_commits = parent_commits
        self._messages: list[bytes] = []
        self._scrubbed: list[str] = []
        # A commit older than its parent makes git walk the whole ledger to find what is new.
        self._date = int(time.time())
        chain = Chain(reader.repo)
        with reader.naming_damage():
            parents = list(commits.read(reader.repo, parent_commits, "--no-walk"))
            if len(parents) < len(parent_commits):
                raise reader.foreign(f"{self._definition.ref} points to something that is no commit")
            for parent in parents:
                is_event = isinstance(chain.note(parent), codec.Sealed) and parent.tree == self._repo.empty_tree
                if not is_event and reader.foreign_roots(parent.id):
                    raise reader.foreign(f"{self._definition.ref} holds a history of code")
                self._date = max(self._date, min(parent.date, codec.MAX_CLOCK))
            self._parents, self._clock = chain.after(parent_commits)

    def add(self, subject: str, body: B, when: float | None = None) -> Event[B]:
        definition = self._definition
        if type(body) not in definition.types.values():
            raise AgentOpsError(f"{type(body).__name__} is not among the types of {definition.ref}")
        try:
            message, scrubbed = codec.encode(
                definition,
                subject,
                body,
                actor=self._actor,
                parents=self._parents,
                clock=self._clock,
                time=times.stamp(when),
            )
            event = codec.decode(definition, codec.unseal(message), message)
        except (Invalid, Unreadable, TypeError) as error:
            raise AgentOpsError(f"the {body.type} cannot be stored: {error}") from error
        self._messages.append(message)
        self._scrubbed += [f"the {body.type}'s {field}" for field in scrubbed]
        self._parents, self._clock = [event.id], codec.next_clock([event.clock])
        return cast(Event[B], event)

    def write(self) -> list[str]:
        """Write the commits, without moving any ref."""
        if not self._messages:
            return []
        person, parents = commits.Person(self._actor.name, self._actor.email), self._parent_commits
        sign = signing.wanted(self._repo)
        if len(self._messages) > 1 and not sign:
            return commits.write_chain(self._repo, self._messages, parents[0] if parents else None, self._date, person)
        written = []
        for message in self._messages:
            written.append(commits.write(self._repo, message, parents, self._date, person, sign=sign))
            parents = written[-1:]
        return written

    def tell_what_was_scrubbed(self) -> None:
        """Unless a program has set logging up, the warning goes to standard error."""
        if self._scrubbed:
            import logging

            fields = listed(list(dict.fromkeys(self._scrubbed)))
            warning = "agentops: what looked like a secret was replaced in %s"
            logging.getLogger("agentops").warning(warning, fields)


@contextlib.contextmanager
def _one_writer(repo: Repo) -> Iterator[None]:
    """Writers queue here rather than race. The compare-and-swap is what keeps them correct."""
    if not os.access(repo.common_dir, os.W_OK):
        raise ReadOnlyGit
    with locks.on_folder(repo.common_dir):
        yield
