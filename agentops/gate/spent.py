"""What happened to a path between a verdict's base and the start. A verdict whose change happened there is spent."""

from collections.abc import Collection
from functools import cached_property

import msgspec

from agentops.git import changes, history
from agentops.git.changes import Change
from agentops.git.repo import Repo
from agentops.state.verdict_index import IndexedVerdict


class _Made(msgspec.Struct, frozen=True, gc=False):
    change: Change
    on_first_parent_line: bool


class PathHistory:
    def __init__(self, repo: Repo, start: str | None, tips: list[str], watched: Collection[str]) -> None:
        self._repo = repo
        self._start = start
        self._tips = tips
        self._watched = watched
        self._logs: dict[tuple[str | None, ...], dict[str, list[_Made]]] = {}

    def since(self, verdict: IndexedVerdict, path: str) -> list[Change]:
        return [made.change for made in self._since(verdict, path)]

    def has(self, verdict: IndexedVerdict, change: Change) -> bool:
        """Whether the change was made already.

        On the first-parent line, reaching its state is enough. A side branch may reach that on its own, so there only
        the very change counts, which a `git pull` can have moved off the line.
        """
        for made in self._since(verdict, change.path):
            if made.change == change or (made.on_first_parent_line and made.change.after == change.after):
                return True
        return False

    def _since(self, verdict: IndexedVerdict, path: str) -> list[_Made]:
        if self._start in (None, verdict.base, verdict.fork_point) or verdict.base in self._after_start:
            return []
        # Rewritten commits have many bases and few fork points, and the log from the fork point holds the other.
        if verdict.fork_point and not self._repo.shallow and not self._log(path, verdict.fork_point):
            return []
        return self._log(path, verdict.fork_point, verdict.base)

    @cached_property
    def _after_start(self) -> set[str]:
        if self._tips == [self._start]:
            return set()
        return set(history.commits(self._repo, "--ancestry-path", f"^{self._start}", *self._tips, "--"))

    def _log(self, path: str, *boundaries: str | None) -> list[_Made]:
        """One log serves all the watched paths, and any other path gets its own."""
        watched = path in self._watched
        key = (None if watched else path, *dict.fromkeys(boundaries))
        if key not in self._logs:
            self._logs[key] = self._read_log(self._watched if watched else [path], boundaries)
        return self._logs[key].get(path, [])

    def _read_log(self, wanted: Collection[str], boundaries: tuple[str | None, ...]) -> dict[str, list[_Made]]:
        if self._start is None:
            return {}
        graph = history.graph(self._repo, [self._start, *(f"^{commit}" for commit in boundaries if commit)])
        line = _first_parent_line(graph, self._start)
        # A merge on a side branch only repeats what the line did.
        relevant = {commit: parents for commit, parents in graph.items() if commit in line or len(parents) < 2}
        log: dict[str, list[_Made]] = {}
        for step in changes.steps_of(self._repo, relevant, wanted):
            log.setdefault(step.change.path, []).append(_Made(step.change, step.commit in line))
        return log


def _first_parent_line(graph: dict[str, list[str]], commit: str) -> set[str]:
    line = set()
    while commit in graph:
        line.add(commit)
        if not graph[commit]:
            break
        commit = graph[commit][0]
    return line
