"""The trunks of a clone that may have no remote."""

from agentops.git.repo import Repo
from agentops.state import trunks


def trunk_tips(repo: Repo) -> list[str]:
    """The team's, or else the local branches that the policy calls trunks."""
    head = repo.head()
    if tips := trunks.of_team(repo, head).tips:
        return tips
    # On a server the current branch is the default one. In a clone it is only the one that is checked out.
    return trunks.find(repo, trunks.Branches(trunks.own_branches(repo).tips, None), head).tips
