"""What happened to a path between a verdict's base and the start. A verdict whose change happened there is spent."""

from collections.abc import Collection
from functools import cached_property

from agentops.events.verdict import Change
from agentops.git import changes, history
from agentops.git.repo import Repo
from agentops.state.rulings import Ruling


class Past:
    def __init__(self, repo: Repo, start: str | None, tips: list[str], watched: Collection[str]) -> None:
        self._repo = repo
        self._start = start
        self._tips = tips
        self._watched = watched
        self._logs: dict[tuple[str | None, ...], dict[str, list[Change]]] = {}

    def since(self, ruling: Ruling, path: str) -> list[Change]:
        """The first-parent changes to a path, oldest first."""
        if self._start in (None, ruling.base, ruling.fork_point) or ruling.base in self._after_start:
            return []
        # Rewritten commits have many bases and few fork points, and the log from the fork point holds the other.
        if ruling.fork_point and not self._repo.shallow and not self._log(path, ruling.fork_point):
            return []
        return self._log(path, ruling.fork_point, ruling.base)

    @cached_property
    def _after_start(self) -> set[str]:
        if self._tips == [self._start]:
            return set()
        return set(history.commits(self._repo, "--ancestry-path", f"^{self._start}", *self._tips, "--"))

    def _log(self, path: str, *boundaries: str | None) -> list[Change]:
        shared = path in self._watched
        key = (None if shared else path, *boundaries)
        if key not in self._logs:
            revisions = [f"{self._start}", *(f"^{commit}" for commit in boundaries if commit)]
            log: dict[str, list[Change]] = {}
            for step in changes.steps(
                self._repo, revisions, self._watched if shared else [path], "--first-parent", "--reverse"
            ):
                log.setdefault(step.change.path, []).append(step.change)
            self._logs[key] = log
        return self._logs[key].get(path, [])
