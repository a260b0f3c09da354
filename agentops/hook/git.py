"""The git hooks."""

import os
import sys

from agentops import gate
from agentops.errors import AgentOpsError
from agentops.git.repo import Repo
from agentops.render import output
from agentops.render.gate import report
from agentops.state import moment


def main(arguments: list[str], opening: moment.Opening | None = None) -> int:
    # A server takes no orders from its environment.
    if os.environ.get("AGENTOPS_HOOKS_DISABLED") == "1" and arguments[:1] != ["pre-receive"]:
        return 0
    return output.exit_code_of(lambda: _run(opening, *arguments))


def _run(opening: moment.Opening | None, hook: str = "", remote: str = "", *_: str) -> int:
    if hook in ("pre-commit", "pre-merge-commit"):
        repo = moment.open_repo(opening)
        return report(repo, gate.gate_commit(repo))
    repo = Repo.open()
    if hook == "pre-push":
        return _push(repo, remote, sys.stdin.buffer.read())
    if hook == "pre-receive":
        return report(repo, gate.gate_receive(repo, gate.parse_updates(sys.stdin.buffer.read(), receiving=True)))
    if hook == "framework-push":
        return _framework_push(repo)
    raise AgentOpsError(f"unknown hook {hook!r}")


def _push(repo: Repo, remote: str, lines: bytes) -> int:
    from agentops.install import dry_run

    return report(repo, gate.gate_push(repo, remote, gate.parse_updates(lines, receiving=False), dry_run.is_running))


def _framework_push(repo: Repo) -> int:
    from agentops.install import framework_push, gate_state

    if (arguments := framework_push.running_push()) is None:
        # `pre-commit run --hook-stage pre-push`, as CI uses it.
        start, end = repo.env.get("PRE_COMMIT_FROM_REF"), repo.env.get("PRE_COMMIT_TO_REF") or "HEAD"
        if not start:
            raise AgentOpsError("no push is running; give --from-ref and --to-ref, or run: ao gate range A..B")
        return report(repo, gate.gate_range(repo, repo.commit(start), repo.commit(end)))
    if gate_state.is_native(repo, "pre-push"):
        return 0  # It has just run, and has seen every ref.
    return _push(repo, repo.env.get("PRE_COMMIT_REMOTE_NAME", ""), framework_push.updates(repo, arguments))
