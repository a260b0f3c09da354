import sys

import click
import msgspec

from agentops import documents
from agentops.cli import options
from agentops.events.verdict import Verdict
from agentops.git import remotes
from agentops.git.repo import Repo
from agentops.install import remembered_answer
from agentops.judges import answers
from agentops.render import events, output, reviews, verdicts
from agentops.render.behind import warn_if_no_ledger
from agentops.runtimes.identity import current_actor
from agentops.status.next_step import next_step
from agentops.validation import refute, review, review_requests


@click.command("review")
@click.argument("verdict", required=False, shell_complete=options.complete_id(Verdict.type))
@click.option(
    "--request",
    is_flag=True,
    help="Ask for a review of your own work. You can then commit it and push it to a branch other than a trunk.",
)
@click.option("--list", "listing", is_flag=True, help="List the requests that you could answer.")
@click.option(
    "--answer",
    "--file",
    "file",
    metavar="FILE",
    help="Read your answers as JSON from this file, or with - from standard input.",
)
@click.option("--show", is_flag=True, help="Print the diff and the open criteria, and record nothing.")
@click.option(
    "--refute",
    "findings",
    multiple=True,
    metavar="FINDING",
    help="Record that the finding with this id is wrong. Only a person can. Repeatable.",
)
@click.option("-m", "--reason", help="With --refute: why it is wrong. Later judges of those paths are told.")
@options.json_option
def command(
    verdict: str | None,
    request: bool,
    listing: bool,
    file: str | None,
    show: bool,
    findings: tuple[str, ...],
    reason: str | None,
    as_json: bool,
) -> int:
    """Review someone else's NOT_PROVEN change, or ask for a review of yours.

    It shows the diff, asks you about each criterion that is still open, and records a new verdict. VERDICT defaults to
    the one that has a review request on this branch, or else to the branch's last verdict.
    Exits 0 for PASS, 1 for FAIL and 3 for NOT_PROVEN.

    \b
    ao review --request
    ao review --list
    ao review
    ao review 3fa9c1e2 --show --json
    ao review --refute 7c01d4aa -m 'The caller holds the lock'
    echo '{"criteria": [{"id": "c1", "result": "PASS", "evidence": ["src/limit.py:12"]}]}' | ao review --answer -
    """
    if request and (listing or show or file is not None or findings):
        raise click.UsageError("--request goes with a verdict, and with nothing else.")
    if listing and (verdict is not None or show or file is not None or findings):
        raise click.UsageError("--list goes with nothing else.")
    if show and file is not None:
        raise click.UsageError("Give --show or --answer, not both.")
    if bool(findings) != (reason is not None) or (findings and (verdict or show or file)):
        raise click.UsageError("--refute goes with -m REASON, and with nothing else.")
    repo = Repo.open()
    if reason is not None:
        for event in refute.refute(repo, findings, reason):
            output.emit(events.flat(event), reviews.refuted, as_json=as_json)
        if not as_json:
            output.say(["next: ao sync && ao status" if remotes.team_remote(repo) else "next: ao status"], sys.stdout)
        return 0
    actor = current_actor(repo)
    if request:
        asked = review_requests.request(repo, actor, verdict)
        step = next_step(repo, asked)
        output.emit(events.flat(asked) | {"next": step}, lambda _: reviews.requested(asked, step), as_json=as_json)
        return 0
    if listing:
        waiting = review_requests.waiting_for(repo, actor)
        for each in waiting:
            output.emit(each, reviews.waiting, as_json=as_json)
        if not waiting and not as_json:
            output.warn("no review waits for you")
            warn_if_no_ledger(repo)
        return 0
    case = review.open_case(repo, actor, verdict)
    if show:
        shown = {"id": case.verdict.id, "open": case.open} | msgspec.to_builtins(case.packet)
        output.emit(shown, lambda _: reviews.words(case), as_json=as_json)
        return 0
    if file is None:
        reply = reviews.interview(case, lambda cited: answers.unknown_paths(repo, cited, case.packet, case.tree))
    else:
        reply = documents.read_text(file)
    result = review.record(repo, actor, case, reply)
    remembered_answer.remember(repo, case.tree)
    # An author in another clone learns nothing until the answer is published.
    is_for_a_teammate = case.verdict.actor.email != actor.email and remotes.team_remote(repo)
    return verdicts.report(result, as_json=as_json, ways=["ao sync"] if is_for_a_teammate else None)
