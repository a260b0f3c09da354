"""Trackers, read-only. Only `web` imports the HTTP client, and only a request loads it."""

from agentops.errors import AgentOpsError
from agentops.git.repo import Repo
from agentops.items.trackers.azure import Azure
from agentops.items.trackers.base import Tracker
from agentops.items.trackers.beads import Beads
from agentops.items.trackers.github import SERVER_VARIABLES, GitHub
from agentops.items.trackers.gitlab import GitLab
from agentops.items.trackers.jira import Jira
from agentops.items.trackers.tasks import Tasks
from agentops.items.trackers.tracker_config import TrackerConfig
from agentops.items.trackers.web_tracker import WebTracker

# The order settles which is the repository's own, and which gets the first look at a reference.
TRACKERS: tuple[type[Tracker], ...] = (GitHub, GitLab, Azure, Tasks, Jira, Beads)
TOKEN_VARIABLES = (
    *(name for kind in TRACKERS if issubclass(kind, WebTracker) for name in kind.token_variables),
    *SERVER_VARIABLES,
)


class Trackers:
    """Each tracker, as it is set up for one repository."""

    def __init__(self, repo: Repo) -> None:
        self.config = TrackerConfig(repo)
        self.all = {kind.name: kind(self.config) for kind in TRACKERS}

    def named(self, name: str) -> Tracker:
        if found := self.all.get(Tasks.name if name.lower() == "local" else name.lower()):
            return found
        raise AgentOpsError(f"{name!r} is not a tracker; use one of: {', '.join(self.all)}")

    def own(self) -> Tracker | None:
        """The tracker that was chosen, or else the first that finds itself in use here."""
        if self.config.tracker:
            return self.named(self.config.tracker)
        return next((tracker for tracker in self.all.values() if tracker.in_use()), None)

    def require_own(self) -> Tracker:
        if tracker := self.own():
            return tracker
        raise AgentOpsError(
            f"no tracker can be told from the remote; run: git config agentops.tracker {'|'.join(self.all)}"
        )


def setup_problems(repo: Repo) -> list[tuple[str, str]]:
    """Each problem with its fix, for the trackers that someone chose or set up. A remote alone chooses none."""
    trackers = Trackers(repo)
    chosen = [trackers.named(trackers.config.tracker)] if trackers.config.tracker else []
    for name, tracker in trackers.all.items():
        if tracker not in chosen and any(key.startswith(f"agentops.{name}.") for key in repo.settings):
            chosen.append(tracker)
    return [problem for tracker in chosen if (problem := tracker.setup_problem())]
