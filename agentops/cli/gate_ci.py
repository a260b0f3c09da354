"""`ao gate ci`."""

import sys

import click
import msgspec

from agentops.cli.options import json_option
from agentops.git.repo import Repo
from agentops.render import output


@click.command("ci")
@click.argument("commits", metavar="[A..B]", required=False)
@click.option("--no-comment", is_flag=True, help="Leave no comment on the pull request.")
@click.option("--no-approvals", is_flag=True, help="Do not count an approval of the pull request as a review.")
@click.option("--no-publish", is_flag=True, help="Count an approval in this job only, and do not push its verdict.")
@click.option(
    "--code-quality", type=click.Path(dir_okay=False), help="Also write GitLab's Code Quality report to this file."
)
@json_option
def command(
    commits: str | None, no_comment: bool, no_approvals: bool, no_publish: bool, code_quality: str | None, as_json: bool
) -> int:
    """Check a pull request in a GitHub or GitLab job.

    If someone has approved the pull request, it records that as a review. It then checks the commits, and shows the
    evidence in the job summary and in one comment. It runs no code from the change. Without A..B, it takes the range
    from the job's environment.

    \b
    ao sync --fetch && ao gate ci
    """
    from agentops.audit.overview import overview
    from agentops.audit.report import audit
    from agentops.render import gate, markdown
    from agentops.status.next_step import next_step
    from agentops.validation.pull_request import CiJob

    repo = Repo.open()
    job = CiJob(repo, commits)
    result = job.gate(use_approvals=not no_approvals, publish=not no_publish)
    audited = audit(repo, f"{job.base}..{job.head}", gated=result, indexes=job.indexes)
    step = next_step(repo, result) if result.uncovered else None
    lines = markdown.markdown(audited, overview(repo, audited, indexes=job.indexes), step, job.approvals)
    if summary := repo.env.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8") as file:
            output.say(lines, file)
    if not no_comment:
        job.comment(lines)
    if code_quality:
        with open(code_quality, "wb") as report:
            report.write(msgspec.json.encode(gate.code_quality(result)))
    result.warnings = [*result.warnings, *job.warnings]
    if not as_json:
        output.say(map(markdown.approval, job.approvals), sys.stdout)
        if result.allowed:
            output.say([f"range allowed: {markdown.headline(audited)}"], sys.stdout)
    return gate.report(repo, result, as_json=as_json)
