"""Tells a reader that teammates' events may be missing from an answer."""

import os

from agentops.events.ledger import last_fetch_left_it_out, ledger
from agentops.git import remotes
from agentops.git.repo import Repo
from agentops.policy import POLICY_FILE
from agentops.render import output


def warn_if_behind(repo: Repo) -> None:
    if last_fetch_left_it_out(repo):
        output.warn("warning: the last fetch named a branch, so it brought no verdicts; first run: git fetch")


def warn_if_no_ledger(repo: Repo) -> None:
    """For an answer that found nothing. `git clone` does not bring the ledger."""
    is_adopted = os.path.exists(os.path.join(repo.root, POLICY_FILE))
    if is_adopted and not ledger(repo).reader.heads().all() and remotes.team_remote(repo):
        output.warn("warning: this clone has no ledger yet; first run: ao init, or in CI: ao sync --fetch")
