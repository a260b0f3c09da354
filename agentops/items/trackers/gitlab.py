"""GitLab, on gitlab.com and self-managed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import quote

import msgspec

from agentops.items.trackers.base import NUMBER, Issue, Ref
from agentops.items.trackers.forge import Forge, PullRequest

if TYPE_CHECKING:
    from agentops.items.trackers.web import Client


class _User(msgspec.Struct):
    username: str = ""


class _Issue(msgspec.Struct):
    iid: int
    title: str
    description: str | None = None
    state: str = ""
    web_url: str = ""
    author: _User | None = None
    labels: list[str] = []
    assignees: list[_User] | None = None
    updated_at: str = ""
    source_branch: str = ""
    target_branch: str = ""


class GitLab(Forge):
    name = "gitlab"
    url_variables = ("GITLAB_BASE_URL", "GITLAB_HOST", "CI_SERVER_URL")
    token_variables = ("GITLAB_TOKEN",)
    public_site = "https://gitlab.com"
    public_hosts = r"(www\.|altssh\.)?gitlab\.com([-_][\w-]+)?|gitlab[-_][\w-]+"
    self_hosted = r"\bgitlab\b"
    page_path = rf"(?P<project>.+?)/-/(issues|work_items|(?P<pull>merge_requests))/(?P<number>{NUMBER})(/.*)?"

    def connect(self) -> "Client":
        token = self.token()
        return self.open_client(f"{self.site.url.removesuffix('/api/v4')}/api/v4", {"PRIVATE-TOKEN": token}, token)

    def get(self, ref: Ref) -> Issue:
        return _issue(ref, self.client.fetch(f"{_path(ref.project, ref.pull)}/{ref.id}", _Issue))

    def issues(self, *, closed_too: bool) -> Iterator[Issue]:
        query = {"state": "all" if closed_too else "opened", "per_page": "100"}
        for pull in (False, True):
            for found in self.client.pages(_path(self.project, pull), list[_Issue], query):
                yield _issue(self.numbered(self.project, found.iid, pull), found)

    def open_pull_request(self, request: PullRequest) -> str:
        path = _path(self.project, True)
        if known := self.client.fetch(path, list[_Issue], {"source_branch": request.head, "state": "opened"}):
            return known[0].web_url
        title = f"Draft: {request.title}" if request.draft else request.title
        branches = {"source_branch": request.head, "target_branch": request.base}
        return self.client.create(path, _Issue, {"title": title, "description": request.body, **branches}).web_url


def _path(project: str, pull: bool) -> str:
    return f"projects/{quote(project, safe='')}/{'merge_requests' if pull else 'issues'}"


def _issue(ref: Ref, found: _Issue) -> Issue:
    return Issue(
        ref=ref,
        title=found.title,
        body=found.description or "",
        kind="pr" if ref.pull else "issue",
        state="open" if found.state == "opened" else found.state,
        url=found.web_url,
        author=found.author.username if found.author else "",
        labels=found.labels,
        assignees=[user.username for user in found.assignees or ()],
        updated=found.updated_at,
        closed=found.state in ("closed", "merged"),
        head_ref=found.source_branch,
        base_ref=found.target_branch,
    )
