"""Replicates a store through a git remote: fetch, verify, merge, push. Nothing is forced, dropped or sent invalid."""

import contextlib
import os
import re
import time
from collections.abc import Sequence

import msgspec

from agentops.errors import AgentOpsError, Damaged, GitError, NotAStore, SyncRefused
from agentops.git import commits, refs, remotes
from agentops.scrub import scrub
from agentops.store import damage, intact, tracking
from agentops.store.append import Writer
from agentops.store.event import fingerprint, short
from agentops.store.verify import CommitProblem, VerifyReport, event_ids, holds_foreign, verify_range

_ATTEMPTS = 30
_LONGEST_LOCK_SECONDS = 3


class Synced(msgspec.Struct):
    """`repairs` says in words what was put right, and `new_ids` maps the events that had to be renamed."""

    remote: str
    received: int = 0
    sent: int = 0
    invalid: list[CommitProblem] = []
    repairs: list[str] = []
    new_ids: dict[str, str] = {}


class Comparison(msgspec.Struct, frozen=True):
    to_receive: int
    to_send: int


class Remote:
    """One store on one remote, given by name or URL. There it is on the store's ref, or else on its branch."""

    def __init__(self, writer: Writer, name: str) -> None:
        self.name = name
        self.writer = writer
        self._reader = writer.reader
        self._repo = writer.repo
        self._definition = definition = writer.reader.definition
        self.title = f"the {definition.noun} on {name}"
        self._filtered = f"git filter-repo has rewritten the {definition.noun} in this clone"
        self._is_team = remotes.is_team_remote(self._repo, name)
        self._seen_refs = _seen_refs(definition.places, definition.seen_prefixes, name)

    def seen(self) -> dict[str, str]:
        """Where the remote's refs stood when this clone last asked."""
        listed = refs.listing(self._repo, *self._seen_refs.values())
        return {
            ref: listed[ours] for ref, ours in self._seen_refs.items() if listed.get(ours, refs.BROKEN) != refs.BROKEN
        }

    def last_seen(self) -> str | None:
        seen = self.seen()
        return seen.get(self.target(seen))

    def target(self, theirs: dict[str, str]) -> str:
        """The remote ref to push to. Once anyone has made the branch, everyone uses it."""
        branch = self._definition.branch
        return branch if branch in theirs else self._definition.ref

    def unpublished(self, besides: Sequence[str]) -> int:
        published = [*self.seen().values(), *besides]
        if self._is_team and self._definition.fetched_refs:
            published += refs.listing(self._repo, *self._definition.fetched_refs).values()
        return self._count(self._reader.heads().all(), published)

    def sync(self, *, send: bool) -> Synced:
        pulled = self.pull()
        return self.publish(pulled) if send else pulled

    def pull(self) -> Synced:
        """Take in the remote's events. Invalid ones are kept and reported, so that one bad push stops nobody."""
        ours, seen = self._reader.tip(), self.seen()
        theirs = self.fetch()
        report = self.check(theirs, known=ours)
        if self._was_cleared(seen, theirs, report):
            self._leave_out_invalid(list(theirs.values()), Synced(self.name))
        self.writer.join(list(theirs.values()))
        if theirs != seen:
            self.note_seen(theirs)
        if self._is_team:
            tracking.keep_up(self._repo, self._definition)
        return Synced(scrub(self.name), received=report.events, invalid=report.invalid)

    def compare(self) -> Comparison:
        theirs = self.fetch()
        ours = self._reader.tips()
        report = self.check(theirs, known=self._reader.tip())
        self._was_cleared(self.seen(), theirs, report)
        return Comparison(self._count(list(theirs.values()), ours), self._count(ours, list(theirs.values())))

    def borrow(self) -> str | None:
        theirs = self.fetch()
        try:
            self.check(theirs, known=self._reader.tip())
        except RemoteDamaged as error:
            raise SyncRefused(f"what {self.name} has is no {self._definition.noun}") from error
        return theirs.get(self.target(theirs))

    def fetch(self, *, again: bool = False) -> dict[str, str]:
        """Where the remote's refs stand, with their objects now in this clone. No ref is left pointing to them."""
        # Each call fetches into refs of its own, so that parallel syncs in one clone do not meet.
        incoming = f"{self._definition.own_refs}/incoming/{os.urandom(6).hex()}"
        places = {ref: f"{incoming}/{number}" for number, ref in enumerate(self._definition.places)}
        deepen = self._reader.is_cut_off()
        if len(places) == 1:
            refspecs = [f"+{ref}:{ours}" for ref, ours in places.items()]
        elif again or deepen:
            # These two kinds of fetch hang or fail if a pattern matches nothing.
            refspecs = [f"+{ref}:{places[ref]}" for ref in remotes.advertised(self._repo, self.name, *places)]
        else:
            # A pattern, unlike a name, may match nothing without stopping the others.
            refspecs = [f"+{ref}*:{ours}*" for ref, ours in places.items()]
        try:
            if refspecs:
                remotes.fetch(self._repo, self.name, refspecs, deepen=deepen, again=again)
        except remotes.RemoteLacksObjects as error:
            raise RemoteDamaged(f"{self.title} has lost some of its commits", self._definition.recovery) from error
        except remotes.CloneLacksObjects:
            # Git blames the remote. If the fault is in the store, reading it names the remedy.
            verify_range(self._reader, self._reader.tips(), [])
            raise
        except GitError as error:
            if locks := damage.stale_locks(self._repo, self._definition):
                raise self._reader.damaged(f"git left the lock file {locks[0]}") from error
            raise
        finally:
            self._repo.forget_shallow()
            fetched = refs.listing(self._repo, incoming)
            refs.note(self._repo, dict.fromkeys(fetched))
        return {ref: fetched[ours] for ref, ours in places.items() if ours in fetched}

    def check(self, theirs: dict[str, str], known: str | None) -> VerifyReport:
        """Verify what was fetched, and refuse it if it is no store at all."""
        tips = list(theirs.values())
        if commits.existing(self._repo, tips) != set(tips):
            raise self.foreign("points to something that is no commit")
        report = verify_range(self._reader, tips, [known])
        if holds_foreign(self._reader, tips, report):
            raise self.foreign("holds a history of code")
        if known is None and not (report.invalid or report.revoked or report.unreadable):
            intact.note(self._reader, tips, report.events)
        return report

    def foreign(self, problem: str) -> AgentOpsError:
        if self._definition.owns_ref:
            return RemoteDamaged(f"{self.title} {problem}", self._definition.recovery)
        return NotAStore(f"{self._definition.ref} on {self.name}")

    def publish(self, so_far: Synced | None = None) -> Synced:
        """Push what the remote lacks. When someone else got there first, merge and try again."""
        import random

        synced = so_far or Synced(scrub(self.name))
        stuck_since = time.monotonic()
        for attempt in range(_ATTEMPTS):
            seen = self.seen()
            try:
                self._send(seen, synced)
            except remotes.Behind as refusal:
                time.sleep(random.uniform(0.05, min(0.1 * (attempt + 1), 1)))
                pulled = self.pull()
                synced.received += pulled.received
                synced.invalid += pulled.invalid
                if self.seen() != seen:
                    stuck_since = time.monotonic()
                elif attempt >= 2 and time.monotonic() - stuck_since > _LONGEST_LOCK_SECONDS:
                    raise self._stuck(refusal, self.target(seen)) from refusal
            else:
                return synced
        raise GitError(f"{self.title} could not be updated in {_ATTEMPTS} attempts; try again")

    def note_seen(self, theirs: dict[str, str]) -> None:
        refs.note(self._repo, {ours: theirs.get(ref) for ref, ours in self._seen_refs.items()})

    def _send(self, seen: dict[str, str], synced: Synced) -> None:
        target = self.target(seen)
        ours = self._valid_tip(list(seen.values()), synced)
        sending = self._count([ours] if ours else [], [seen[target]] if target in seen else [])
        if not ours or not sending:
            return
        try:
            remotes.push(self._repo, self.name, ours, target)
        except remotes.Declined:
            branch = self._definition.branch
            if branch is None or target == branch or not remotes.takes_only_branches(self._repo, self.name):
                raise
            target = branch
            remotes.push(self._repo, self.name, ours, target)
            synced.repairs.append(f"{synced.remote} takes only branches, so the events are now on {target}")
        synced.sent = sending
        # What was sent to another address says nothing about the one that is fetched from.
        if self._repo.config(f"remote.{self.name}.pushurl"):
            self.pull()
        else:
            self.note_seen(seen | {target: ours})

    def _valid_tip(self, published: list[str], synced: Synced) -> str | None:
        """Our tip, once it is certain that it adds nothing invalid to what is public already."""
        ours = self._reader.tip()
        team = remotes.team_remote(self._repo)
        if team and not self._is_team:
            published = [*published, *Remote(self.writer, team).seen().values()]
        report = verify_range(self._reader, [ours], published)
        if not report.invalid and not report.revoked:
            return ours
        if not report.invalid and self._leave_out_invalid(published, synced):
            return self._reader.tip()
        first = [*report.invalid, *report.revoked][0]
        problem = f"commit {first.commit} is invalid, so nothing was published: {first.problem}"
        if damage.was_filtered(self._repo, [first.commit]):
            problem = f"{self._filtered}, so nothing was published"
        raise Damaged(problem, self._definition.recovery)

    def _leave_out_invalid(self, published: list[str], synced: Synced) -> bool:
        """Drop the invalid commits that are not public, if every event can keep its id."""
        from agentops.store.repair import Repair

        public = verify_range(self._reader, published, [])
        with contextlib.closing(Repair(self.writer)) as repair:
            tolerated = {each.commit for each in (*public.invalid, *public.revoked)}
            salvage = repair.plan(published, tolerated, from_journal=False)
            if salvage.new_ids:
                return False
            repair.carry_out(salvage)
        synced.repairs += repair.done
        return True

    def _was_cleared(self, seen: dict[str, str], theirs: dict[str, str], incoming: VerifyReport) -> bool:
        """Whether a repair has taken invalid commits off the remote. If it has lost events, that is refused."""
        reader, before, now = self._reader, list(seen.values()), list(theirs.values())
        if reader.includes(now, before):
            return False
        withdrawn = verify_range(reader, before, now)
        invalid = [each.commit for each in (*withdrawn.invalid, *withdrawn.revoked)]
        if damage.was_filtered(reader.repo, invalid):
            raise reader.damaged(self._filtered)
        # A repair moves events into other commits, and loses none.
        if now and incoming.ok and event_ids(reader, before, now) <= event_ids(reader, now, []):
            return bool(invalid)
        what = "was rewritten" if incoming.invalid else "was rewound"
        raise SyncRefused(
            f"{self.title} {what}: it no longer holds {short(before[-1])}. Your events are safe; "
            f"to publish them all again, run: {self._definition.recovery}"
        )

    def _stuck(self, refusal: remotes.Behind, ref: str) -> AgentOpsError:
        cause = "seems to have a stale lock"
        if push_url := self._repo.config(f"remote.{self.name}.pushurl"):
            cause = f"may have other events at its push address, so first sync with {push_url}. Else it {cause}"
        return GitError(
            f"{self.title} {cause}. Have {ref}.lock (or reftable/tables.list.lock) deleted in that repository, "
            f"then run: {self._definition.sync_command}. {refusal}"
        )

    def _count(self, tips: list[str], known: list[str]) -> int:
        if set(tips) <= set(known):
            return 0
        revisions = [*tips, *(f"^{commit}" for commit in known if commit != refs.BROKEN)]
        with self._reader.naming_damage():
            return int(self._reader.repo.text("rev-list", "--count", "--ignore-missing", *revisions, "--"))


class RemoteDamaged(SyncRefused):
    def __init__(self, problem: str, recovery: str) -> None:
        super().__init__(f"{problem}. Your events are safe; to repair it, run: {recovery}")


def _seen_refs(places: list[str], prefixes: list[str], remote: str) -> dict[str, str]:
    # A URL is no valid part of a ref name.
    key = remote if re.fullmatch("[A-Za-z0-9_-]+", remote) else fingerprint(remote)
    return {ref: f"{prefix}/{key}" for ref, prefix in zip(places, prefixes, strict=False)}
