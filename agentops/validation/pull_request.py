"""The gate in a CI job: it finds the range, records approvals and publishes them.

Whatever goes wrong with the host is a warning. The gate then answers from the ledger alone.
"""

import contextlib
from collections.abc import Iterator

from agentops.errors import AgentOpsError
from agentops.events.ledger import ledger
from agentops.gate import GateResult, gate_range
from agentops.git import history
from agentops.git.repo import Repo
from agentops.state import event_scan
from agentops.state.indexes import CACHED
from agentops.validation import approvals, hosts
from agentops.validation.approvals import Approval
from agentops.validation.hosts.base import MARKER, PullRequest, Review


class CiJob:
    def __init__(self, repo: Repo, commits: str | None) -> None:
        self._repo = repo
        self._host = hosts.of_job(repo.env)
        self.warnings: list[str] = []
        self.approvals: list[Approval] = []
        # What `gate` read the ledger into, for the job's report to use as well.
        self.indexes = CACHED
        pull = None
        with self._tolerating("the pull request was not read"):
            pull = self._host.pull_request() if self._host else None
        self.base, self.head = history.parse_range(repo, commits) if commits else self._range(pull)
        # After a later push, the job for that push has the say.
        self._pull = pull if pull and pull.head == self.head else None

    def gate(self, *, use_approvals: bool, publish: bool) -> GateResult:
        reviews = self._reviews() if use_approvals else []
        self.indexes = event_scan.for_one_job(self._repo, may_write=approvals.may_write(reviews))
        result = gate_range(self._repo, self.base, self.head, self.indexes.verdicts)
        if not (reviews and self._host and self._pull):
            return result
        before = ledger(self._repo).tip()
        with self._tolerating("approvals were not read"):
            # What a reviewer saw is measured from the target branch, whichever base the job was given.
            target = self._repo.commit(f"origin/{self._pull.target_branch}")
            self.approvals = approvals.record(
                self._repo, self._host, self._pull, target, reviews, blocked=not result.allowed
            )
        if ledger(self._repo).tip() == before:
            return result
        result = gate_range(self._repo, self.base, self.head, self.indexes.verdicts)
        if publish:
            with self._tolerating("the approval counts in this job, but was not published"):
                ledger(self._host.with_push_access(self._repo)).sync()
                self._rerun_failed_gates(result)
        return result

    def comment(self, lines: list[str]) -> None:
        if self._host and self._pull:
            with self._tolerating("the comment was not written"):
                self._host.comment(self._pull, "\n".join([MARKER, *lines]))

    def _reviews(self) -> list[Review]:
        if self._host and self._pull:
            with self._tolerating("approvals were not read"):
                return self._host.reviews(self._pull)
        return []

    def _rerun_failed_gates(self, result: GateResult) -> None:
        if self._host and self._pull and result.allowed:
            with self._tolerating("run the failed gate job again by hand"):
                self._host.rerun_failed_gates(self._pull)

    def _range(self, pull: PullRequest | None) -> tuple[str, str]:
        if self._host is None:
            raise AgentOpsError("this is no job of GitHub Actions or GitLab CI; give the range as A..B")
        base, head = self._host.job_range()
        if base is None and pull:
            base = f"origin/{pull.target_branch}"
        # The first push of a branch has only zeros for the commit before it.
        if not base or not base.strip("0"):
            base = "origin/HEAD"
        return self._repo.commit(base), self._repo.commit(head or "HEAD")

    @contextlib.contextmanager
    def _tolerating(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except AgentOpsError as error:
            self.warnings.append(f"{consequence}: {error}")
