"""GitHub, on github.com and Enterprise."""

import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from agentops.items.trackers.base import NUMBER, Issue, Ref
from agentops.items.trackers.forge import Forge, PullRequest
from agentops.process import plain

if TYPE_CHECKING:
    from agentops.items.trackers.web import Client

SERVER_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


class _User(msgspec.Struct):
    login: str = ""


class _Label(msgspec.Struct):
    name: str = ""


class _Branch(msgspec.Struct):
    ref: str = ""


class _PullMark(msgspec.Struct):
    merged_at: str | None = None


class _Pull(msgspec.Struct):
    head: _Branch
    base: _Branch


class _Count(msgspec.Struct):
    total: int = 0
    total_blocked_by: int = 0


class _Page(msgspec.Struct):
    html_url: str


class _Issue(msgspec.Struct):
    number: int
    title: str
    state: str = ""
    body: str | None = None
    html_url: str = ""
    user: _User | None = None
    labels: list[_Label | str] = []
    assignees: list[_User] | None = None
    updated_at: str = ""
    pull_request: _PullMark | None = None
    repository_url: str = ""
    sub_issues_summary: _Count | None = None
    issue_dependencies_summary: _Count | None = None


class GitHub(Forge):
    name = "github"
    url_variables = ("GH_HOST", "GITHUB_SERVER_URL")
    token_variables = ("GH_TOKEN", "GITHUB_TOKEN")
    public_site = "https://github.com"
    public_hosts = r"(www\.|ssh\.)?github\.com([-_][\w-]+)?|github[\w-]*"
    self_hosted = r"\bgithub\b|\.ghe\.com$"
    page_path = rf"(?P<project>[^/]+/[^/]+)/(issues|(?P<pull>pull))/(?P<number>{NUMBER})(/.*)?"
    numbers_pulls_apart = False

    @property
    def trusted(self) -> bool:
        """The public site has variables of its own."""
        return super().trusted or self.site.url == self.public_site

    @property
    def _hosted(self) -> bool:
        return self.site.host == "github.com" or self.site.host.endswith(".ghe.com")

    def token_names(self) -> tuple[str, ...]:
        """As with gh, a token for github.com is never sent to a server of one's own."""
        return self.token_variables if self._hosted else SERVER_VARIABLES

    def token(self) -> str:
        return super().token() or self._gh_login()

    def setup_problem(self) -> tuple[str, str] | None:
        return None if self.token() else super().setup_problem()

    def connect(self) -> "Client":
        token = self.token()
        api = f"https://api.{self.site.host}" if self._hosted else f"{self.site.url}/api/v3"
        return self.open_client(api, {"Authorization": f"Bearer {token}"}, token)

    def get(self, ref: Ref) -> Issue:
        issue = self._issue(ref.project, self.client.fetch(f"repos/{ref.project}/issues/{ref.id}", _Issue))
        # A transferred issue answers from its new place, and keeps the key that it was asked by.
        issue = msgspec.structs.replace(issue, ref=ref)
        if issue.kind != "pr":
            return issue
        pull = self.client.fetch(f"repos/{ref.project}/pulls/{ref.id}", _Pull)
        return msgspec.structs.replace(issue, head_ref=pull.head.ref, base_ref=pull.base.ref)

    def issues(self, *, closed_too: bool) -> Iterator[Issue]:
        query = {"state": "all" if closed_too else "open", "per_page": "100"}
        for found in self.client.pages(f"repos/{self.project}/issues", list[_Issue], query):
            yield self._issue(self.project, found)

    def children(self, issue: Issue) -> list[Issue]:
        return self._linked(issue.ref, "sub_issues")

    def blockers(self, issue: Issue) -> list[Issue]:
        linked = self._linked(issue.ref, "dependencies/blocked_by") if issue.has_blockers else []
        return [*linked, *super().blockers(issue)]

    def open_pull_request(self, request: PullRequest) -> str:
        path, owner = f"repos/{self.project}/pulls", self.project.partition("/")[0]
        if known := self.client.fetch(path, list[_Page], {"head": f"{owner}:{request.head}", "state": "open"}):
            return known[0].html_url
        return self.client.create(path, _Page, msgspec.structs.asdict(request)).html_url

    def _linked(self, ref: Ref, link: str) -> list[Issue]:
        """They may be in other repositories."""
        found = self.client.pages(f"repos/{ref.project}/issues/{ref.id}/{link}", list[_Issue], {"per_page": "100"})
        return [self._issue(each.repository_url.partition("/repos/")[2] or ref.project, each) for each in found]

    def _issue(self, project: str, found: _Issue) -> Issue:
        return Issue(
            ref=self.numbered(project, found.number),
            title=found.title,
            body=found.body or "",
            kind="pr" if found.pull_request else "issue",
            state="merged" if found.pull_request and found.pull_request.merged_at else found.state,
            url=found.html_url,
            author=found.user.login if found.user else "",
            labels=[label if isinstance(label, str) else label.name for label in found.labels],
            assignees=[user.login for user in found.assignees or ()],
            updated=found.updated_at,
            closed=found.state == "closed",
            has_children=bool(found.sub_issues_summary and found.sub_issues_summary.total),
            has_blockers=bool(found.issue_dependencies_summary and found.issue_dependencies_summary.total_blocked_by),
        )

    def _gh_login(self) -> str:
        """The login that gh keeps for this very host. It would hand out a variable's token for any host."""
        if not shutil.which("gh"):
            return ""
        hidden = (*self.token_variables, *SERVER_VARIABLES)
        env = {name: value for name, value in self.config.repo.env.items() if name not in hidden}
        found = plain.capture(["gh", "auth", "token", f"--hostname={self.site.origin.partition('://')[2]}"], env=env)
        return "" if found.returncode else found.stdout.decode(errors="replace").strip()
