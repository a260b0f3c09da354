"""Does this event still count? Every command, hook and report asks here."""

import contextlib
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from agentops.events.verdict import Result
from agentops.git import signing
from agentops.git.repo import Repo
from agentops.policy import Policy
from agentops.state.memo import Memo
from agentops.state.verdict_index import VerdictIndex
from agentops.store.event import fingerprint

Lapse = Literal["revoked", "unsigned", "voided"]

_LOOKUPS_BEFORE_LISTING = 500


@contextlib.contextmanager
def in_force(repo: Repo) -> Iterator["Validity"]:
    """Validity under the policy in force, which is read only if an answer depends on it."""
    with contextlib.closing(VerdictIndex(repo)) as verdict_index:
        yield Validity(verdict_index)


class Validity:
    """An event of any type counts until it is revoked. A PASS is also voided by a judge's FAIL on the same changes.

    Under `[trust] signers`, the events that decide what the gate lets through count only with a signer's signature.
    Those are verdicts, waivers, review requests and revocations. An event of another type that a verdict will rest on,
    such as a council or a refutation, is asked about with `must_be_signed`.
    """

    def __init__(self, verdict_index: VerdictIndex, policy: Policy | None = None) -> None:
        self.verdict_index = verdict_index
        self._given_policy = policy
        self._memo = Memo(verdict_index.repo)
        self._lookups = 0

    @cached_property
    def policy(self) -> Policy:
        if self._given_policy:
            return self._given_policy
        from agentops.state import trunks

        return trunks.policy_in_force(self.verdict_index.repo)

    def counts(self, event_id: str, *, must_be_signed: bool = False) -> bool:
        return self.lapse(event_id) is None and (not must_be_signed or self.is_trusted(event_id))

    def lapse(self, event_id: str) -> Lapse | None:
        """Why the event does not count, or None if it does."""
        self._lookups += 1
        if self._lookups > _LOOKUPS_BEFORE_LISTING and self._doubtful is not None and event_id not in self._doubtful:
            return None
        if self.revocation(event_id):
            return "revoked"
        if self.verdict_index.commits_of(event_id) and not self.is_trusted(event_id):
            return "unsigned"
        verdict = self.verdict_index.get(event_id)
        if verdict and verdict.kind == Result.PASS and self.judge_fail(verdict.digest):
            return "voided"
        return None

    def revocation(self, event_id: str) -> str | None:
        """The id of the revocation that withdrew the event, if one that counts did."""
        for revocation_id in self.verdict_index.revocations(event_id):
            if self.is_trusted(revocation_id):
                return revocation_id
        return None

    def revoked(self) -> set[str]:
        """The ids of all revoked events, for filtering many at once."""
        return {event_id for event_id in self.verdict_index.revocation_targets() if self.revocation(event_id)}

    def judge_fail(self, digest: str) -> str | None:
        """A judge's FAIL on exactly these changes that still counts."""
        for fail_id in self.verdict_index.judge_fails(digest):
            if self.counts(fail_id):
                return fail_id
        return None

    def review_request(self, verdict_id: str) -> str | None:
        """The id of the request for a review of this verdict, unless the request or the verdict has lapsed."""
        requests = [each for each in self.verdict_index.requests(verdict_id) if self.counts(each)]
        verdict = self.verdict_index.get(verdict_id) if requests else None
        if verdict is None or verdict.kind != Result.NOT_PROVEN or self.revocation(verdict_id):
            return None
        return None if self.judge_fail(verdict.digest) else requests[0]

    def is_trusted(self, event_id: str) -> bool:
        """Whether the policy names no signers, or one of them signed the event."""
        signers = self.policy.trust.signers
        if not signers:
            return True
        return any(self._is_signed(commit, signers) for commit in self._commits_of(event_id))

    @cached_property
    def _doubtful(self) -> set[str] | None:
        """The few events that can have lapsed, for reports on thousands. Under signers, any can."""
        if self.policy.trust.signers:
            return None
        return {*self.verdict_index.revocation_targets(), *self.verdict_index.on_changes_that_a_judge_failed()}

    def _commits_of(self, event_id: str) -> list[str]:
        if commits := self.verdict_index.commits_of(event_id):
            return commits
        from agentops.state.event_index import EventIndex

        with contextlib.closing(EventIndex(self.verdict_index.repo)) as event_index:
            commit = event_index.commit_of(event_id)
        return [commit] if commit else []

    def _is_signed(self, commit: str, signers: tuple[str, ...]) -> bool:
        key = f"{commit} {fingerprint(signers)}"
        known = self._memo.get("signature", key)
        if known is None:
            known = b"good" if signing.signed_by(self.verdict_index.repo, [commit], signers) else b"none"
            self._memo.put("signature", key, known)
        return known == b"good"
