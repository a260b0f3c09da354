"""Opens the repository for a command that only reads."""

from agentops.git import history
from agentops.git.repo import Repo
from agentops.process import background


def open_repo() -> Repo:
    """Call this before importing the command's own modules: git answers the usual questions while they load."""
    opening = background.start(Repo.open)
    from agentops import policy

    repo = opening().at_one_moment()
    background.start(lambda: (policy.at(repo, repo.head()), history.branch_listing(repo)))
    background.start(lambda: (repo.settings, repo.branch()))
    from agentops.events.ledger import ledger

    background.start(ledger(repo).state)
    return repo
