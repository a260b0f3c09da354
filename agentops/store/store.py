"""The events on one ref. docs/reference/store.md is the tutorial."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from agentops.errors import AgentOpsError
from agentops.git import commits, remotes
from agentops.git.repo import Repo
from agentops.store.definition import Definition, Merge, Origin, Validator
from agentops.store.event import Actor, Body, Event
from agentops.store.read import Entry, Reader

# The commit hook only reads, so the modules that write, verify and sync are imported where they are used.
if TYPE_CHECKING:
    from agentops.store.append import Batch, Writer
    from agentops.store.sync import Comparison, Remote, Synced
    from agentops.store.verify import VerifyReport

B = TypeVar("B", bound=Body)
T = TypeVar("T")

_RESERVED = ("agentops", "bisect", "notes", "prefetch", "remotes", "replace", "rewritten", "stash", "tags", "worktree")


def git_user(repo: Repo) -> Actor:
    person = commits.identity(repo)
    return Actor(person.name, person.email, person.email.lower())


def _require_free_ref(repo: Repo, ref: str) -> None:
    if not ref.startswith("refs/") or repo.attempt("check-ref-format", ref).returncode:
        raise AgentOpsError(f"{ref!r} is not a full ref name, such as refs/acme/deployments")
    if ref.split("/")[1] in _RESERVED or ref.startswith("refs/heads/agentops"):
        raise AgentOpsError(f"{ref} is reserved for git or for AgentOps; choose a name such as refs/acme/deployments")
    if ref.startswith("refs/heads/"):
        worktrees = repo.text("worktree", "list", "--porcelain").splitlines()
        if f"branch {ref}" in worktrees or repo.ask("symbolic-ref", "--quiet", "HEAD") == ref:
            raise AgentOpsError(f"{ref} is checked out, so it cannot hold a store")


class Store:
    """The events on `ref`, in the repository that holds `folder`. Nothing stays open between calls."""

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        ref: str,
        types: Iterable[type[Body]],
        validators: Mapping[type[Body], Validator] | None = None,
        version: object = 1,
        actor: Actor | None = None,
    ) -> None:
        repo = Repo.open(os.fspath(folder))
        _require_free_ref(repo, ref)
        self._attach(repo, Definition(ref, types, validators, version), lambda: actor or git_user(repo))

    @classmethod
    def of(cls, repo: Repo, definition: Definition, actor: Callable[[], Actor], borrowed: str | None = None) -> Store:
        """A store in a repository that is already open. `actor` is asked only when something is written."""
        store = cls.__new__(cls)
        store._attach(repo, definition, actor, borrowed)
        return store

    def _attach(
        self, repo: Repo, definition: Definition, actor: Callable[[], Actor], borrowed: str | None = None
    ) -> None:
        self.repo = repo
        self.reader = Reader(repo, definition, borrowed)
        self._actor = actor

    def append(self, subject: str, body: B, actor: Actor | None = None) -> Event[B]:
        """Store one event. It is returned as it was stored, with its text scrubbed."""
        return self.append_batch(lambda batch: batch.add(subject, body), actor)

    def append_all(self, drafts: Sequence[tuple[str, Body]], actor: Actor | None = None) -> list[Event[Body]]:
        """Store pairs of subject and body: all of them or none."""
        return self.append_batch(lambda batch: [batch.add(subject, body) for subject, body in drafts], actor)

    def append_batch(self, fill: Callable[[Batch], T], actor: Actor | None = None) -> T:
        """Store the events that `fill` adds. It is called again if another writer gets in first."""
        return self._writer().append(fill, actor or self._actor())

    def join(self, other: str) -> None:
        """Take in the events up to the commit `other`."""
        self._writer().join([other])

    @overload
    def events(self, kind: type[B]) -> Iterator[Event[B]]: ...

    @overload
    def events(self) -> Iterator[Event[Body]]: ...

    def events(self, kind: type[Body] | None = None) -> Iterator[Event[Any]]:
        """The valid events of one type, or of all the program's types. Newest first, and the same in every clone."""
        if kind and kind not in self.reader.definition.types.values():
            raise AgentOpsError(f"{kind.__name__} is not among the types of {self.reader.definition.ref}")
        found = {}
        for entry in self.entries():
            if entry.event is None:
                continue
            body = entry.event.body
            if type(body) is kind or (kind is None and not isinstance(body, Origin | Merge)):
                found[entry.event.id] = entry.event
        return iter(sorted(found.values(), key=lambda event: (event.clock, event.id), reverse=True))

    def entries(self) -> Iterator[Entry]:
        """Every commit, valid or not."""
        return self.reader.entries(self.reader.tips())

    def events_at(self, commit_ids: Iterable[str]) -> Iterator[Event[Body]]:
        return self.reader.events_at(commit_ids)

    def tip(self) -> str | None:
        """Where the store's own ref stands. Events that a plain `git fetch` brought may count beyond it."""
        return self.reader.tip()

    def state(self) -> str:
        """Differs whenever the events that count differ."""
        return self.reader.state()

    def verify(self, newest: str | None = None, known: str | None = None) -> VerifyReport:
        """Check the whole store, or the commits from `known` to `newest`."""
        from agentops.store.verify import verify, verify_range

        return verify_range(self.reader, [newest], [known]) if newest else verify(self.reader)

    def sync(self, remote: str | None = None, *, send: bool = True, recover: bool = False) -> Synced:
        """Take in the remote's events, and publish ours. `recover` first repairs both sides."""
        remote = remote or remotes.team_remote(self.repo)
        if recover:
            from agentops.store.recover import recover_clone, recover_with_remote

            return recover_with_remote(self._remote(remote), send=send) if remote else recover_clone(self._writer())
        if remote is None:
            raise AgentOpsError("there is no remote to sync with; add one, or name it: git config agentops.remote NAME")
        return self._remote(remote).sync(send=send)

    def borrow(self, remote: str) -> str | None:
        """Fetch a remote's events without taking them in, and return their tip."""
        return self._remote(remote).borrow()

    def compare(self, remote: str) -> Comparison:
        """Ask the remote how it stands. Nothing is taken in or sent, and damage raises what `sync` would."""
        return self._remote(remote).compare()

    def pull(self, remote: str) -> Synced:
        return self._remote(remote).pull()

    def publish(self, remote: str) -> Synced:
        return self._remote(remote).publish()

    def last_seen(self, remote: str) -> str | None:
        """Where the remote's ref stood when this clone last asked."""
        return self._remote(remote).last_seen()

    def unpublished(self, remote: str, besides: Sequence[str] = ()) -> int:
        """How many events the remote lacked when it was last seen, without those up to the commits `besides`."""
        return self._remote(remote).unpublished(besides)

    def _writer(self) -> Writer:
        from agentops.store.append import Writer

        return Writer(self.repo, self.reader, self._actor)

    def _remote(self, name: str) -> Remote:
        from agentops.store.sync import Remote

        return Remote(self._writer(), name)
