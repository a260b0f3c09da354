"""Azure DevOps: work items and pull requests. A project is ORGANISATION/PROJECT."""

import html
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import quote, urlencode

import msgspec

from agentops.items.trackers import markup
from agentops.items.trackers.base import NUMBER, Issue, Ref, with_section
from agentops.items.trackers.forge import Forge, PullRequest
from agentops.items.trackers.tracker_config import Address
from agentops.items.trackers.web_tracker import basic

if TYPE_CHECKING:
    from agentops.items.trackers.web import Client

_VERSION = {"api-version": "7.1"}
_FINISHED = ("Closed", "Done", "Removed")
_BATCH = 200
_PULLS_A_PAGE = 100
_NAMES = {
    "title": "System.Title",
    "state": "System.State",
    "description": "System.Description",
    "tags": "System.Tags",
    "changed": "System.ChangedDate",
    "author": "System.CreatedBy",
    "assignee": "System.AssignedTo",
    "criteria": "Microsoft.VSTS.Common.AcceptanceCriteria",
    "steps": "Microsoft.VSTS.TCM.ReproSteps",
}


class _Person(msgspec.Struct, rename="camel"):
    display_name: str = ""

    def __str__(self) -> str:
        return self.display_name


class _Fields(msgspec.Struct, rename=_NAMES):
    title: str
    state: str = ""
    description: str | None = None
    tags: str | None = None
    changed: str = ""
    author: _Person | str | None = None
    assignee: _Person | str | None = None
    criteria: str | None = None
    steps: str | None = None


class _WorkItem(msgspec.Struct, rename="camel"):
    id: int
    fields: _Fields
    multiline_fields_format: dict[str, str] = {}

    def markdown(self, field: str) -> str:
        text = getattr(self.fields, field) or ""
        if self.multiline_fields_format.get(_NAMES[field], "").lower() == "markdown":
            return html.unescape(text)
        return markup.to_markdown(markup.parse_html(text))


class _Id(msgspec.Struct):
    id: int


class _Found(msgspec.Struct, rename="camel"):
    work_items: list[_Id]


class _WorkItems(msgspec.Struct):
    value: list[_WorkItem | None]


class _Named(msgspec.Struct):
    name: str = ""


class _Pull(msgspec.Struct, rename="camel"):
    pull_request_id: int
    title: str
    description: str | None = None
    status: str = ""
    created_by: _Person | None = None
    labels: list[_Named] = []
    repository: _Named | None = None
    source_ref_name: str = ""
    target_ref_name: str = ""


class _Pulls(msgspec.Struct):
    value: list[_Pull]


class Azure(Forge):
    name = "azure"
    url_variables = ("AZURE_DEVOPS_URL",)
    token_variables = ("AZURE_DEVOPS_PAT", "AZURE_DEVOPS_EXT_PAT")
    public_site = "https://dev.azure.com"
    public_hosts = r"(ssh\.)?dev\.azure\.com|[\w-]+\.visualstudio\.com"
    self_hosted = r"^dev\.azure\.com$"
    page_path = rf"(?P<project>.+?)/(_workitems/edit|_git/[^/]+/(?P<pull>pullrequest))/(?P<number>{NUMBER})(/.*)?"

    def normal(self, given: Address) -> Address:
        """The older URLs have the organisation in the host."""
        if old := re.fullmatch(r"(?!vs-ssh\.)([\w-]+)\.visualstudio\.com", given.host):
            given = msgspec.structs.replace(given, path=f"{old[1]}/{given.path.removeprefix('DefaultCollection/')}")
        return super().normal(given)

    def project_in(self, path: str) -> str:
        # A repository that is named after its project leaves the project out: ORGANISATION/_git/NAME.
        return "/".join([part for part in path.removeprefix("v3/").split("/") if part != "_git"][:2])

    def chosen_project(self) -> str:
        parts = self.config.variable("AZURE_ORG"), self.config.variable("AZURE_PROJECT")
        chosen = super().chosen_project() or ("/".join(parts) if all(parts) else "")
        return self.project_in(chosen)

    def connect(self) -> "Client":
        token = self.token()
        return self.open_client(self.site.url, {"Authorization": basic("", token)}, token)

    def get(self, ref: Ref) -> Issue:
        api = f"{quote(ref.project)}/_apis"
        if ref.pull:
            return self._pull(ref.project, self.client.fetch(f"{api}/git/pullrequests/{ref.id}", _Pull, _VERSION))
        return self._work_item(ref.project, self.client.fetch(f"{api}/wit/workitems/{ref.id}", _WorkItem, _VERSION))

    def issues(self, *, closed_too: bool) -> Iterator[Issue]:
        api = f"{quote(self.project)}/_apis"
        unfinished = "" if closed_too else f" AND [System.State] NOT IN {_FINISHED!r}"
        wiql = f"SELECT [System.Id] FROM WorkItems WHERE [System.TeamProject] = @project{unfinished}"
        # The service refuses a query with 20,000 results or more.
        asked = {"query": f"{wiql} ORDER BY [System.Id] DESC"}
        found = self.client.fetch(f"{api}/wit/wiql", _Found, _VERSION | {"$top": "19999"}, asked).work_items
        for start in range(0, len(found), _BATCH):
            # Fields are not named: one that the project's process lacks would fail the request.
            wanted = {"ids": [each.id for each in found[start : start + _BATCH]], "errorPolicy": "omit"}
            batch = self.client.fetch(f"{api}/wit/workitemsbatch", _WorkItems, _VERSION, wanted)
            yield from (self._work_item(self.project, each) for each in batch.value if each)
        query = _VERSION | {"searchCriteria.status": "all" if closed_too else "active", "$top": str(_PULLS_A_PAGE)}
        for page in self.client.page_numbers():
            skip = {"$skip": str(page * _PULLS_A_PAGE)}
            pulls = self.client.fetch(f"{api}/git/pullrequests", _Pulls, query | skip).value
            yield from (self._pull(self.project, pull) for pull in pulls)
            if len(pulls) < _PULLS_A_PAGE:
                return

    def open_pull_request(self, request: PullRequest) -> str:
        repository = self.remote.path.rpartition("/")[2] if self.remote else self.project.rpartition("/")[2]
        path = f"{quote(self.project)}/_apis/git/repositories/{quote(repository)}/pullrequests"
        head, base = f"refs/heads/{request.head}", f"refs/heads/{request.base}"
        if known := self.client.fetch(path, _Pulls, _VERSION | {"searchCriteria.sourceRefName": head}).value:
            return self._pull(self.project, known[0]).url
        # The service takes a description of 4,000 characters.
        texts = {"title": request.title, "description": request.body[:4000], "isDraft": request.draft}
        body = {**texts, "sourceRefName": head, "targetRefName": base}
        return self._pull(self.project, self.client.create(f"{path}?{urlencode(_VERSION)}", _Pull, body)).url

    def _work_item(self, project: str, found: _WorkItem) -> Issue:
        fields = found.fields
        body = with_section(found.markdown("description"), "Steps to reproduce", found.markdown("steps"))
        return Issue(
            ref=self.numbered(project, found.id),
            title=fields.title,
            body=with_section(body, "Acceptance criteria", found.markdown("criteria")),
            state=fields.state,
            url=f"{self.site.url}/{quote(project)}/_workitems/edit/{found.id}",
            author=str(fields.author or ""),
            labels=[tag.strip() for tag in (fields.tags or "").split(";") if tag.strip()],
            assignees=[str(fields.assignee)] if fields.assignee else [],
            updated=fields.changed,
            closed=fields.state in _FINISHED,
        )

    def _pull(self, project: str, found: _Pull) -> Issue:
        page = f"{project}/_git/{found.repository.name}/pullrequest/{found.pull_request_id}" if found.repository else ""
        return Issue(
            ref=self.numbered(project, found.pull_request_id, pull=True),
            title=found.title,
            body=found.description or "",
            kind="pr",
            state=found.status,
            url=page and f"{self.site.url}/{quote(page)}",
            author=str(found.created_by or ""),
            labels=[label.name for label in found.labels],
            head_ref=found.source_ref_name.removeprefix("refs/heads/"),
            base_ref=found.target_ref_name.removeprefix("refs/heads/"),
        )
