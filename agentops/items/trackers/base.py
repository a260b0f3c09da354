"""What every tracker has to offer."""

from collections.abc import Iterator
from typing import ClassVar

import msgspec

from agentops.errors import AgentOpsError
from agentops.items.trackers.tracker_config import TrackerConfig

NUMBER = "[0-9]{1,12}"


class TrackerError(AgentOpsError):
    """A tracker cannot be read."""


class Ref(msgspec.Struct, frozen=True):
    """Names an item. It holds no host, so a key in a teammate's event cannot steer a token."""

    tracker: str
    id: str
    project: str = ""
    pull: bool = False

    @property
    def key(self) -> str:
        if not self.project:
            return f"{self.tracker}:{self.id}"
        sign = "!" if self.pull else "#"
        return f"{self.tracker}:{self.project}{sign}{self.id}"


class Issue(msgspec.Struct, frozen=True):
    """An issue, pull request or task as its tracker has it now. The body is Markdown.

    `blocked_by` holds the blockers that came with it. With `has_blockers`, the tracker has to be asked for them.
    """

    ref: Ref
    title: str
    body: str = ""
    kind: str = "issue"
    state: str = ""
    url: str = ""
    author: str = ""
    labels: list[str] = []
    assignees: list[str] = []
    updated: str = ""
    head_ref: str = ""
    base_ref: str = ""
    closed: bool = False
    blocked_by: list[Ref] = []
    has_blockers: bool = False
    has_children: bool = False


class Tracker:
    name: ClassVar[str]

    def __init__(self, config: TrackerConfig) -> None:
        self.config = config

    def in_use(self) -> bool:
        """Whether it looks like this repository's tracker."""
        return False

    def setup_problem(self) -> tuple[str, str] | None:
        """What would stop it from being read, and the fix. It asks no server."""
        return None

    def ref(self, text: str) -> Ref | None:
        """Reads what follows `NAME:` in a key, or a short form such as a bare number."""
        raise NotImplementedError

    def recognise(self, text: str) -> Ref | None:
        """Reads a reference that can only be this tracker's, such as the URL of one of its issues."""
        raise NotImplementedError

    def get(self, ref: Ref) -> Issue:
        raise NotImplementedError

    def issues(self, *, closed_too: bool) -> Iterator[Issue]:
        """The project's items. A page is fetched only when it is reached."""
        raise NotImplementedError

    def children(self, issue: Issue) -> list[Issue]:
        """Closed ones too."""
        return []

    def blockers(self, issue: Issue) -> list[Issue]:
        """Closed ones too."""
        return [self.get(ref) for ref in issue.blocked_by]


def with_section(body: str, heading: str, text: str) -> str:
    """Some trackers keep a field apart that others have as a section of the body."""
    return f"{body}\n\n## {heading}\n\n{text}".strip() if text.strip() else body
