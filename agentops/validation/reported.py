"""Check results from another job, for a validation that holds a signing key and so must run no code of the change."""

import msgspec

from agentops.errors import AgentOpsError
from agentops.events.verdict import CheckRun, Facts, fingerprint
from agentops.git import signing
from agentops.git.repo import Repo
from agentops.validation.candidates import Taken
from agentops.validation.checks import Check


class _Report(msgspec.Struct):
    facts: Facts


def parse(repo: Repo, taken: Taken, report: str) -> list[CheckRun]:
    """`report` is what `ao validate --json` printed. Anyone can write one, so only a signer may vouch for it."""
    if taken.source.kind != "range":
        raise AgentOpsError("--checks-from needs --range")
    if not (all(rules.trust.signers for rules in taken.terms.gates) and signing.wanted(repo)):
        raise AgentOpsError("--checks-from needs a policy with [trust] signers, and a clone that signs its events")
    try:
        facts = msgspec.json.decode(report, type=_Report).facts
    except (ValueError, RecursionError) as error:
        raise AgentOpsError(f"--checks-from needs the output of `ao validate --json`: {error}") from error
    theirs, ours = facts.candidate, taken.candidate
    if facts.moved or (theirs.base, theirs.changes) != (ours.base, ours.changes):
        raise AgentOpsError("the reported checks ran on another candidate; run them again")
    return facts.checks


def results(reported: list[CheckRun], wanted: list[Check]) -> list[CheckRun]:
    """Red is not taken over: it would let a forged report earn a PASS with no judge."""
    by_digest = {run.digest: run for run in reported}
    found = []
    for check in wanted:
        digest = fingerprint(check.command)
        run = by_digest.get(digest) or CheckRun("", digest, "not_started", tail="the report lacks this check")
        found.append(msgspec.structs.replace(run, command=check.command, criterion=check.criterion, red_before=False))
    return found
