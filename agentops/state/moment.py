"""Opens the repository for a command that only reads. Git answers the usual questions while Python's modules load.

So this module imports little, and a caller imports its own modules afterwards.
"""

from collections.abc import Callable

from agentops.git import history
from agentops.git.repo import Repo
from agentops.process import background

Opening = Callable[[], Repo]


def start_opening() -> Opening:
    """An entry point calls this before it imports msgspec, and hands the result to `open_repo`."""
    return background.start(_open_and_ask_about_branches)


def open_repo(opening: Opening | None = None) -> Repo:
    opening = opening or start_opening()
    from agentops import policy

    repo = opening()
    background.start(lambda: policy.at(repo, repo.head()))
    return _asking_about_the_ledger(opening)


def open_without_policy() -> Repo:
    """For a command that asks the gate nothing."""
    return _asking_about_the_ledger(background.start(lambda: Repo.open().at_one_moment()))


def _open_and_ask_about_branches() -> Repo:
    repo = Repo.open().at_one_moment()
    background.start(lambda: (repo.head(), history.branch_listing(repo)))
    background.start(lambda: (repo.settings, repo.branch()))
    return repo


def _asking_about_the_ledger(opening: Opening) -> Repo:
    from agentops.events.ledger import ledger

    repo = opening()
    background.start(ledger(repo).state)
    return repo
