"""Turns ledger commits into events, checking each against its parents."""

import collections
import contextlib
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from agentops.errors import AgentOpsError, Damaged, GitError, IncompleteHistory, NotAStore
from agentops.git import commits
from agentops.git.repo import Repo
from agentops.store import codec, heads
from agentops.store.cache import folder_of
from agentops.store.definition import Definition, Invalid, Unreadable
from agentops.store.event import Body, Event, fingerprint, short
from agentops.store.heads import Heads

if TYPE_CHECKING:
    from agentops.store.depths import Depths

# How many commits are read ahead of the one being checked. They hold nearly all of its parents.
_AHEAD = 200
_ASKED_AT_ONCE = 10_000


class Entry(msgspec.Struct, frozen=True, gc=False):
    """A ledger commit: its event, or the `problem` that makes it count for nothing.

    A problem is `invalid` unless the event merely needs a later release.
    """

    commit: str
    event: Event[Body] | None
    problem: str | None = None
    invalid: bool = False


class Chain:
    """Which events a commit's child has to name as its parents.

    A commit that holds no sealed event is stepped over, so that the ledger can grow past a bad push.
    """

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._clocks: dict[str, tuple[str, int]] = {}
        self._stepped_over: dict[str, list[str]] = {}

    def note(self, commit: commits.Commit) -> codec.Sealed | Invalid:
        try:
            sealed = codec.unseal(commit.message)
        except Invalid as error:
            self._stepped_over[commit.id] = commit.parents
            return error
        self._clocks[commit.id] = (sealed.id, sealed.head.clock)
        return sealed

    def knows(self, commit: str) -> bool:
        return commit in self._clocks or commit in self._stepped_over

    def forget(self, commit: str) -> None:
        """It is read again if it is needed after all."""
        self._clocks.pop(commit, None)

    def load(self, wanted: Iterable[str]) -> None:
        if missing := {commit for commit in wanted if not self.knows(commit)}:
            for commit in commits.read(self._repo, missing, "--no-walk"):
                self.note(commit)

    def after(self, parents: list[str]) -> tuple[list[str], int]:
        """The parent event ids and the clock of an event whose commit has these parents."""
        if len(parents) == 1 and (only := self._clocks.get(parents[0])):
            return [only[0]], codec.next_clock([only[1]])
        clocks: dict[str, int] = {}
        seen, waiting = set(parents), list(parents)
        while waiting:
            self.load(waiting[-1:])
            commit = waiting.pop()
            if known := self._clocks.get(commit):
                clocks[known[0]] = known[1]
            else:
                waiting += [parent for parent in self._stepped_over[commit] if parent not in seen]
                seen.update(waiting)
        return sorted(clocks), codec.next_clock(list(clocks.values()))


class Reader:
    """The events of a `borrowed` commit are read with the others, but no writer joins them."""

    def __init__(self, repo: Repo, definition: Definition, borrowed: str | None = None) -> None:
        self._shallow_view = repo
        # `git fetch --depth` hides the parents of a fetched commit, even from a clone that has them.
        # A partial clone must not go to the network for an object that is lost.
        self.repo = repo.with_env(GIT_SHALLOW_FILE="", GIT_NO_LAZY_FETCH="1")
        self.definition = definition
        self.borrowed = borrowed
        self._empty_tree = repo.empty_tree

    def heads(self) -> Heads:
        return heads.find(self.repo, self.definition)

    def tip(self) -> str | None:
        """Where the store's own ref stands."""
        return self.heads().own

    def state(self, found: Heads | None = None) -> str:
        """Differs whenever the events that can be read differ."""
        found = found or self.repo.once(("heads", self.definition.ref), self.heads)
        return f"{found.own} {found.others} {self.borrowed} {fingerprint(sorted(self._shallow_view.shallow))}"

    def tips(self, found: Heads | None = None, checked: Collection[str] = ()) -> list[str]:
        """The commits whose histories hold all the events. Those among `checked` are known to be usable."""
        found = found or self.heads()
        tips = []
        if found.own:
            if found.own not in checked and not self._exists(found.own):
                problem = f"{self.definition.ref} points to {short(found.own)}, which is missing or no commit"
                raise self.foreign(problem) if self.repo.lookup([found.own])[0] else self.damaged(problem)
            tips.append(found.own)
        tips += [tip for tip in found.others if tip in checked or self.is_usable(tip, found.own)]
        if self.borrowed:
            if not commits.is_id(self.borrowed) or not self.is_usable(self.borrowed, found.own):
                raise AgentOpsError(f"the borrowed id {self.borrowed!r} is no commit of a {self.definition.noun} here")
            tips.append(self.borrowed)
        return tips

    def _exists(self, commit: str) -> bool:
        return self.repo.once(("exists", commit), lambda: bool(commits.existing(self.repo, [commit])))

    def is_usable(self, tip: str, own: str | None) -> bool:
        return heads.is_usable(self.repo, self.definition, tip, own)

    def foreign_roots(self, tip: str) -> list[str]:
        return heads.foreign_roots(self.repo, self.definition, tip)

    def includes(self, tips: Sequence[str], others: Sequence[str]) -> bool:
        """Whether the histories of `tips` hold all of `others`."""
        if set(others) <= set(tips):
            return True
        asked = ("rev-list", "--max-count=1", *others, *(f"^{tip}" for tip in tips), "--")
        beyond = self.repo.once(asked, lambda: self.repo.attempt(*asked))
        return beyond.returncode == 0 and not beyond.stdout

    def entries(self, tips: Sequence[str | None], known: Sequence[str | None] = ()) -> Iterator[Entry]:
        """Every commit up to `tips` that is not in the history of a `known` one, roughly newest first."""
        wanted = [tip for tip in tips if tip and tip not in known]
        if not wanted:
            return
        chain = Chain(self.repo)
        ahead: collections.deque[tuple[commits.Commit, codec.Sealed | Invalid]] = collections.deque()

        def check_next() -> Entry:
            commit, sealed = ahead.popleft()
            for parent in commit.parents:
                if not chain.knows(parent):
                    chain.load([parent, *(each for later, _ in ahead for each in later.parents)])
            chain.forget(commit.id)
            return self.check(commit, sealed, chain)

        with self.naming_damage():
            for commit in commits.read(self.repo, [*wanted, *(f"^{commit}" for commit in known if commit)]):
                ahead.append((commit, chain.note(commit)))
                if len(ahead) > _AHEAD:
                    yield check_next()
            while ahead:
                yield check_next()

    def new_entries(self, tips: Sequence[str], known: Sequence[str]) -> Iterable[Entry]:
        """The same. Within one moment, a few new events are read once for all the projections that lack them."""
        if known:
            key = ("entries", self.definition.ref, tuple(tips), tuple(known))
            few = self.repo.once(key, lambda: list(itertools.islice(self.entries(tips, known), _AHEAD)))
            if len(few) < _AHEAD:
                return few
        return self.entries(tips, known)

    def unchecked_commits(self) -> Iterator[commits.Commit]:
        """All of the store's commits. Nothing in them may count before `entries_at` has checked it."""
        with self.naming_damage():
            yield from commits.read(self.repo, self.tips())

    def entries_at(self, wanted: Collection[str]) -> list[Entry]:
        """Just these commits, checked as `entries` checks them."""
        chain = Chain(self.repo)
        with_parents = [revision for commit in wanted for revision in (commit, f"{commit}^@")]
        with self.naming_damage():
            found = {each.id: (each, chain.note(each)) for each in commits.read(self.repo, with_parents, "--no-walk")}
            return [self.check(*found[commit], chain) for commit in wanted]

    def events_at(self, wanted: Iterable[str]) -> Iterator[Event[Body]]:
        """The events of commits that a projection found valid, in the order given."""
        for commit in self.commits_at(wanted):
            try:
                yield self._event(commit, codec.unseal(commit.message))
            except (Invalid, Unreadable) as error:
                cache = folder_of(self.repo, "cache")
                message = f"commit {commit.id} cannot be read: {error}; delete {cache} and try again"
                raise AgentOpsError(message) from error

    def commits_at(self, wanted: Iterable[str]) -> Iterator[commits.Commit]:
        """In the order given. Git holds all that it is asked for in memory, so it is asked for some at a time."""
        waiting = iter(wanted)
        with self.naming_damage():
            while some := list(itertools.islice(waiting, _ASKED_AT_ONCE)):
                yield from commits.read(self.repo, some, "--no-walk=unsorted")

    def damaged(self, problem: str) -> Damaged:
        return Damaged(problem, self.definition.recovery)

    def foreign(self, problem: str) -> AgentOpsError:
        """For a ref that holds something other than a store."""
        return self.damaged(problem) if self.definition.owns_ref else NotAStore(self.definition.ref)

    @contextlib.contextmanager
    def naming_damage(self) -> Iterator[None]:
        """Git fails to walk a history only when a commit in it is missing or corrupt."""
        try:
            yield
        except GitError as error:
            if self.is_cut_off():
                raise IncompleteHistory(self.definition.sync_command) from error
            raise self.damaged(f"a commit of {self.definition.ref} is missing or corrupt ({error})") from error

    def is_cut_off(self) -> bool:
        """Whether a shallow fetch has cut a history of events short."""
        boundary = commits.read(self.repo, self._shallow_view.shallow, "--no-walk", "--ignore-missing")
        return any(commit.tree == self.repo.empty_tree and commit.parents for commit in boundary)

    def _event(self, commit: commits.Commit, sealed: codec.Sealed) -> Event[Body]:
        event = codec.decode(self.definition, sealed, commit.message)
        if event.clock < codec.MAX_CLOCK:
            return event
        return msgspec.structs.replace(event, clock=codec.MAX_CLOCK + self._depths.of(commit.id))

    @cached_property
    def _depths(self) -> "Depths":
        from agentops.store.depths import Depths

        return Depths(self.repo)

    def check(self, commit: commits.Commit, sealed: codec.Sealed | Invalid, chain: Chain) -> Entry:
        try:
            if isinstance(sealed, Invalid):
                raise sealed
            parents, clock = chain.after(commit.parents)
            if sealed.head.parents != parents:
                raise Invalid("it names other parents than the events before it: one was edited, dropped or moved")
            if sealed.head.clock != clock:
                raise Invalid(f"its clock is {sealed.head.clock}, but its parents make it {clock}")
            if commit.tree != self._empty_tree:
                raise Invalid("the commit holds files")
            return Entry(commit.id, self._event(commit, sealed))
        except Invalid as error:
            return Entry(commit.id, None, str(error), invalid=True)
        except Unreadable as error:
            return Entry(commit.id, None, f"{error}; a later release may read it")
