"""What GitHub, GitLab and Azure DevOps share as trackers."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import msgspec

from agentops.items.trackers.base import NUMBER, Issue, Ref, TrackerError
from agentops.items.trackers.tracker_config import Address, address
from agentops.items.trackers.web_tracker import WebTracker

if TYPE_CHECKING:
    from agentops.items.trackers.web import Client

_MOST_BLOCKERS = 20
_PROJECT = re.compile(r"(?!\.+(/|$))[\w .()+~-]+(/(?!\.+(/|$))[\w .()+~-]+)*")
_NUMBERED = re.compile(rf"(?:(?P<project>[^#!]+)(?=[#!]))?(?P<sign>[#!]?)(?P<number>{NUMBER})")


class PullRequest(msgspec.Struct, frozen=True):
    """A request to merge the branch `head` into `base`."""

    title: str
    body: str
    head: str
    base: str
    draft: bool = False


class Forge(WebTracker):
    """A tracker that hosts the code too: items have numbers in a project, and the remote names that project."""

    public_hosts: ClassVar[str]
    self_hosted: ClassVar[str]
    page_path: ClassVar[str]
    numbers_pulls_apart: ClassVar[bool] = True

    def open_pull_request(self, request: PullRequest) -> str:
        """Returns its URL. One that is open for the branch already is left as it is."""
        raise NotImplementedError

    def blockers(self, issue: Issue) -> list[Issue]:
        """Many teams write "Blocked by #12" on a line of the text."""
        from agentops.items.trackers.web import Refused

        lines = re.findall(r"(?im)^[\s*_>-]*(?:blocked by|depends on)[\s*_:]*(#.*)", issue.body)
        numbers = dict.fromkeys(number for line in lines for number in re.findall(rf"#({NUMBER})\b", line))
        found = super().blockers(issue)
        for number in list(numbers)[:_MOST_BLOCKERS]:
            try:
                found.append(self.get(self.numbered(issue.ref.project, number)))
            except Refused as error:
                if error.status not in (404, 410):
                    raise
        return found

    def normal(self, given: Address) -> Address:
        """The public site has other names: for SSH, and as people's own SSH aliases."""
        public = address(self.public_site)
        if public and re.fullmatch(self.public_hosts, given.host):
            return msgspec.structs.replace(public, path=given.path)
        return given

    @cached_property
    def remote(self) -> Address | None:
        """The remote, if it is on this tracker."""
        if not self.config.remote:
            return None
        remote, site = self.normal(self.config.remote), self.configured_site
        if re.search(self.self_hosted, remote.host) or (site and site.host == remote.host):
            return remote
        # A team may keep its code with one vendor and its issues with another.
        elsewhere = any(
            re.search(kind.self_hosted, remote.host) or re.fullmatch(kind.public_hosts, remote.host)
            for kind in Forge.__subclasses__()
        )
        return remote if not elsewhere and self.config.tracker == self.name else None

    @cached_property
    def client(self) -> "Client":
        # A variable is set for every repository. Here its server would be asked about the public site's numbers.
        public = self.remote and self.remote.origin == self.public_site
        if public and self.site.origin != self.public_site and not self.setting("url"):
            raise TrackerError(
                f"the remote is on {self.public_site}, but the environment names {self.site.origin}; "
                f"say which has the issues: git config agentops.{self.name}.url URL"
            )
        return self.connect()

    def in_use(self) -> bool:
        return bool(self.remote or self.setting("project"))

    def inferred_site(self) -> Address | None:
        return msgspec.structs.replace(self.remote, path="") if self.remote else None

    def project_in(self, path: str) -> str:
        return path.removesuffix(".git")

    @cached_property
    def project(self) -> str:
        if found := self.chosen_project() or (self.remote and self.project_in(self.remote.below(self.site))):
            return self.numbered(found, "0").project
        raise self.no_project()

    def numbered(self, project: str, number: str | int, pull: bool = False) -> Ref:
        if not _PROJECT.fullmatch(project):
            raise TrackerError(f"{project!r} is not the name of a {self.name} project")
        return Ref(self.name, str(int(number)), project.lower(), pull and self.numbers_pulls_apart)

    def ref(self, text: str) -> Ref | None:
        found = _NUMBERED.fullmatch(text)
        return found and self.numbered(found["project"] or self.project, found["number"], found["sign"] == "!")

    def recognise(self, text: str) -> Ref | None:
        page = address(text) if re.match(r"(?i)https?://", text) else None
        if not page or not (ref := self.ref_in(page)):
            return None
        self.require_own_site(self.normal(page))
        return ref

    def ref_in(self, page: Address) -> Ref | None:
        found = re.fullmatch(self.page_path, self.normal(page).below(self.site), re.IGNORECASE)
        return found and self.numbered(found["project"], found["number"], bool(found["pull"]))
