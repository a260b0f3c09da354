"""A merge request on GitLab, as a job in a branch pipeline or a merge request pipeline sees it."""

import math
from collections.abc import Mapping
from functools import cached_property
from urllib.parse import quote

import msgspec

from agentops import times
from agentops.errors import AgentOpsError
from agentops.git.repo import Repo
from agentops.items.trackers.web import Client
from agentops.items.trackers.web_tracker import basic
from agentops.validation.hosts.base import MARKER, TIMEOUT_SECONDS, Account, PullRequest, Review, Stance

_PAGE = {"per_page": 100}
_DEVELOPER = 30


class _User(msgspec.Struct):
    id: int
    username: str = ""
    name: str | None = None
    public_email: str | None = None
    bot: bool = False


class _MergeRequest(msgspec.Struct):
    sha: str
    target_branch: str
    author: _User
    state: str = "opened"
    web_url: str = ""


class _Approver(msgspec.Struct):
    user: _User


class _Approvals(msgspec.Struct):
    approved_by: list[_Approver] = []


class _Version(msgspec.Struct):
    id: int
    head_commit_sha: str
    created_at: str


class _Note(msgspec.Struct):
    id: int
    body: str
    author: _User
    created_at: str
    system: bool = False


class _Member(msgspec.Struct):
    access_level: int
    state: str = "active"


class GitLab:
    name = "gitlab"

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        project, number = env.get("CI_MERGE_REQUEST_PROJECT_ID"), env.get("CI_MERGE_REQUEST_IID")
        if not number:
            # In a branch pipeline: `group/project!12,group/project!15`.
            project, _, number = env.get("CI_OPEN_MERGE_REQUESTS", "").partition(",")[0].partition("!")
        self._number = int(number) if number.isdecimal() else None
        self._project = f"projects/{quote(project or '', safe='')}"
        self._request = f"{self._project}/merge_requests/{self._number}"

    def job_range(self) -> tuple[str | None, str | None]:
        env = self._env
        # In a merged results pipeline, CI_COMMIT_SHA is a merge that GitLab made.
        head = env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or env.get("CI_COMMIT_SHA")
        if target := env.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"):
            return f"origin/{target}", head
        is_trunk = env.get("CI_COMMIT_BRANCH") == env.get("CI_DEFAULT_BRANCH")
        return env.get("CI_COMMIT_BEFORE_SHA") if is_trunk else None, head

    def pull_request(self) -> PullRequest | None:
        if self._number is None:
            return None
        found = self._client.fetch(self._request, _MergeRequest)
        if found.state != "opened":
            return None
        return PullRequest(self._number, found.sha, found.target_branch, found.web_url, found.author.username)

    def reviews(self, pull: PullRequest) -> list[Review]:
        """An approval names no commit, and may outlive a push. So it must be later than the newest version."""
        approving = {each.user.id for each in self._client.fetch(f"{self._request}/approvals", _Approvals).approved_by}
        versions = self._client.pages(f"{self._request}/versions", list[_Version], _PAGE)
        newest = max(versions, key=lambda version: version.id, default=None)
        pushed = times.moment(newest.created_at) if newest and newest.head_commit_sha == pull.head else math.inf
        latest: dict[int, Review] = {}
        for note in sorted(self._notes, key=lambda each: each.id):
            if not note.system or note.body not in ("approved this merge request", "requested changes"):
                continue
            stance: Stance = "approves"
            if note.body == "requested changes":
                stance = "objects"
            elif note.author.id not in approving:
                stance = "withdrawn"
            elif times.moment(note.created_at) <= pushed:
                stance = "stale"
            latest[note.author.id] = Review(note.author.username, note.author.id, stance)
        return list(latest.values())

    def authors(self, pull: PullRequest) -> set[str]:
        """GitLab's commits name no accounts, but each push leaves a note: `added 2 commits`."""
        pushes = (note for note in self._notes if note.system and note.body.startswith("added "))
        return {note.author.username for note in pushes if " commit" in note.body.partition("\n")[0]}

    def account(self, review: Review) -> Account:
        member = self._client.fetch_if_present(f"{self._project}/members/all/{review.user_id}", _Member)
        if member is None:
            return Account(False, set())
        user = self._client.fetch(f"users/{review.user_id}", _User)
        hidden = f"{user.id}-{user.username}@users.noreply.{self._env.get('CI_SERVER_HOST')}"
        can_write = member.access_level >= _DEVELOPER and member.state == "active" and not user.bot
        names = (user.username, user.name, user.public_email, hidden)
        return Account(can_write, {name.lower() for name in names if name})

    def comment(self, pull: PullRequest, text: str) -> None:
        me = self._client.fetch("user", _User)
        for note in self._notes:
            if note.body.startswith(MARKER) and note.author.id == me.id:
                if note.body != text:
                    self._client.send("PUT", f"{self._request}/notes/{note.id}", {"body": text})
                return
        self._client.send("POST", f"{self._request}/notes", {"body": text})

    def rerun_failed_gates(self, pull: PullRequest) -> None:
        """An approval starts no pipeline, so this job is itself the second run."""

    def with_push_access(self, repo: Repo) -> Repo:
        """The job's own token, which the clone uses, may not push."""
        server, token = self._env.get("CI_SERVER_URL"), self._env.get("GITLAB_TOKEN")
        if not (server and token):
            return repo
        return repo.with_config({f"http.{server}/.extraHeader": f"Authorization: {basic('oauth2', token)}"})

    @cached_property
    def _notes(self) -> list[_Note]:
        return list(self._client.pages(f"{self._request}/notes", list[_Note], _PAGE))

    @cached_property
    def _client(self) -> Client:
        api, token = self._env.get("CI_API_V4_URL"), self._env.get("GITLAB_TOKEN")
        if not (api and token):
            raise AgentOpsError("the job has no GITLAB_TOKEN" if api else "the job has no CI_API_V4_URL")
        advice = "GITLAB_TOKEN needs the scopes api and write_repository"
        return Client(api, {"PRIVATE-TOKEN": token}, token, advice, TIMEOUT_SECONDS)
