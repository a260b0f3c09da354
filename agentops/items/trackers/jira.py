"""Jira Cloud, and Jira Server or Data Center."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from agentops.items.trackers import markup
from agentops.items.trackers.base import NUMBER, Issue, Ref, TrackerError, with_section
from agentops.items.trackers.tracker_config import address
from agentops.items.trackers.web_tracker import WebTracker, basic

if TYPE_CHECKING:
    from agentops.items.trackers.web import Client

_PROJECT = "[A-Z][A-Z0-9_]{0,49}"
_KEY = f"{_PROJECT}-{NUMBER}"
_WAITS_FOR = ("is blocked by", "depends on", "has to be done after")
_FIELDS = "summary,description,status,labels,assignee,reporter,updated,issuetype,subtasks,issuelinks"


class _Named(msgspec.Struct, rename="camel"):
    name: str = ""
    display_name: str = ""

    def __str__(self) -> str:
        return self.display_name or self.name


class _Key(msgspec.Struct):
    key: str = ""


class _Status(_Named):
    status_category: _Key | None = None


class _Type(_Named):
    hierarchy_level: int = 0


class _LinkType(msgspec.Struct):
    name: str = ""
    inward: str = ""
    outward: str = ""


class _Link(msgspec.Struct, rename="camel"):
    """Reads "this issue `type.inward` `inward_issue`", or the same with outward."""

    type: _LinkType
    inward_issue: _Key | None = None
    outward_issue: _Key | None = None

    def blocker(self) -> str | None:
        if self.inward_issue and (self.type.name == "Blocks" or self.type.inward in _WAITS_FOR):
            return self.inward_issue.key
        return self.outward_issue.key if self.outward_issue and self.type.outward in _WAITS_FOR else None


class _Fields(msgspec.Struct):
    summary: str
    description: markup.Node | str | None = None
    status: _Status | None = None
    issuetype: _Type | None = None
    subtasks: list[_Key] = []
    issuelinks: list[_Link] = []
    labels: list[str] | None = None
    assignee: _Named | None = None
    reporter: _Named | None = None
    updated: str = ""


class _Rendered(msgspec.Struct):
    description: str | None = None


class _Issue(msgspec.Struct, rename="camel"):
    key: str
    fields: _Fields
    rendered_fields: _Rendered | None = None


class _Custom(msgspec.Struct, rename="camel"):
    fields: dict[str, markup.Node | str | None] = {}
    rendered_fields: dict[str, str | None] | None = None


class _Page(msgspec.Struct, rename="camel"):
    issues: list[_Issue]
    next_page_token: str | None = None
    total: int = 0


class Jira(WebTracker):
    name = "jira"
    url_variables = ("JIRA_BASE_URL", "JIRA_URL")
    token_variables = ("JIRA_API_TOKEN",)

    def in_use(self) -> bool:
        return bool(self.setting("url") or self.setting("project"))

    def ref(self, text: str) -> Ref | None:
        key = f"{self.project}-{text.lstrip('#')}" if re.fullmatch(f"#?{NUMBER}", text) else text.upper()
        return Ref(self.name, key) if re.fullmatch(_KEY, key) else None

    def recognise(self, text: str) -> Ref | None:
        if re.fullmatch(_KEY, text):
            return Ref(self.name, text)
        if (key := key_in_url(text)) and (page := address(text)):
            self.require_own_site(page)
            return self.ref(key)
        return None

    @cached_property
    def project(self) -> str:
        if re.fullmatch(_PROJECT, project := self.chosen_project().upper()):
            return project
        raise self.no_project()

    @cached_property
    def cloud(self) -> bool:
        if (edition := self.setting("edition").lower()) not in ("", "cloud", "server"):
            raise TrackerError("agentops.jira.edition must be cloud or server")
        return edition == "cloud" if edition else self.site.host.endswith((".atlassian.net", ".atlassian.com"))

    def setup_problem(self) -> tuple[str, str] | None:
        if problem := super().setup_problem():
            return problem
        if self.cloud and not self.config.variable("JIRA_EMAIL", "JIRA_USER"):
            return "Jira Cloud takes a token only with its owner's address", "export JIRA_EMAIL=ADDRESS"
        return None

    def connect(self) -> "Client":
        token, user = self.token(), self.config.variable("JIRA_EMAIL", "JIRA_USER")
        login = basic(user, token) if user else f"Bearer {token}"
        variables = "JIRA_EMAIL and JIRA_API_TOKEN" if self.cloud else ""
        # A token with scopes works only through Atlassian's gateway, while pages stay on the site.
        api = f"{self.setting('api').rstrip('/') or self.site.url}/rest/api/{3 if self.cloud else 2}"
        return self.open_client(api, {"Authorization": login}, token, variables)

    def get(self, ref: Ref) -> Issue:
        # A server keeps wiki markup, and renders it as HTML on request.
        query = {"fields": _FIELDS} | ({} if self.cloud else {"expand": "renderedFields"})
        issue = self._issue(ref, self.client.fetch(f"issue/{ref.id}", _Issue, query))
        if not (field := self.setting("criteria")):
            return issue
        found = self.client.fetch(f"issue/{ref.id}", _Custom, query | {"fields": field})
        criteria = _markdown(found.fields.get(field), (found.rendered_fields or {}).get(field))
        return msgspec.structs.replace(issue, body=with_section(issue.body, "Acceptance criteria", criteria))

    def issues(self, *, closed_too: bool) -> Iterator[Issue]:
        jql = f'project = "{self.project}"{"" if closed_too else " AND statusCategory != Done"} ORDER BY created DESC'
        return self._search(jql)

    def children(self, issue: Issue) -> list[Issue]:
        """A server ties an epic's stories to it by a field of their own."""
        key = issue.ref.id
        jql = f'parent = "{key}"' if self.cloud else f'parent = "{key}" OR "Epic Link" = "{key}"'
        # A search gives neither the rendered text nor the field with the criteria.
        return [self.get(each.ref) for each in self._search(f"{jql} ORDER BY key ASC")]

    def _search(self, jql: str) -> Iterator[Issue]:
        query, seen = {"jql": jql, "fields": _FIELDS, "maxResults": "100"}, 0
        for _ in self.client.page_numbers():
            page = self.client.fetch("search/jql" if self.cloud else "search", _Page, query)
            yield from (self._issue(Ref(self.name, found.key), found) for found in page.issues)
            seen += len(page.issues)
            if self.cloud and page.next_page_token:
                query["nextPageToken"] = page.next_page_token
            elif not self.cloud and page.issues and seen < page.total:
                query["startAt"] = str(seen)
            else:
                return

    def _issue(self, ref: Ref, found: _Issue) -> Issue:
        fields, rendered = found.fields, (found.rendered_fields or _Rendered()).description
        category = fields.status and fields.status.status_category
        kind = fields.issuetype or _Type()
        return Issue(
            ref=ref,
            title=fields.summary,
            body=_markdown(fields.description, rendered),
            state=str(fields.status or ""),
            url=f"{self.site.url}/browse/{found.key}",
            author=str(fields.reporter or ""),
            labels=fields.labels or [],
            assignees=[str(fields.assignee)] if fields.assignee else [],
            updated=fields.updated,
            closed=bool(category and category.key == "done"),
            blocked_by=[
                Ref(self.name, key) for link in fields.issuelinks if (key := link.blocker()) and re.fullmatch(_KEY, key)
            ],
            has_children=bool(fields.subtasks) or kind.hierarchy_level > 0 or kind.name == "Epic",
        )


def _markdown(stored: markup.Node | str | None, rendered: str | None) -> str:
    text = markup.parse_html(rendered) if rendered else stored or ""
    return text if isinstance(text, str) else markup.to_markdown(text)


def key_in_url(text: str) -> str | None:
    found = re.match(rf"(?i)https?://\S*?(?:/browse/|/issues/|[?&]selectedIssue=)({_KEY})\b", text)
    return found[1] if found else None
