"""Finds the change that a council's question is about: a pull request by its number, or the branch in hand."""

import os
import re

from agentops.errors import AgentOpsError, GitError
from agentops.evidence.candidates import Source
from agentops.git import history, remotes
from agentops.git.repo import Repo
from agentops.state.trunk_tips import trunk_tips

_REQUEST = r"(?:PR|MR|pull[ -]request|merge[ -]request)"
_BY_NUMBER = re.compile(rf"(?i)(?:\b{_REQUEST} ?[#!]?|\A[#!])([0-9]{{1,9}})\b")
_BY_ADDRESS = re.compile(r"https?://[^/\s]+/(\S+?)/(?:-/)?(?:pulls?|merge_requests|pullrequest)/([0-9]{1,9})\b")
_IN_HAND = re.compile(
    rf"(?i)\b(?:this|these|my|our|the) (?:\w+ )?(?:{_REQUEST}|changes?|diff|branch|commits?|patch|edits|fix|work)\b"
)


def names_a_pull_request(question: str) -> bool:
    return bool(_BY_ADDRESS.search(question) or _BY_NUMBER.search(question))


def asks_something(question: str) -> bool:
    """Whether it does more than point at a change, as "review this PR" does."""
    for pointer in (_BY_ADDRESS, _BY_NUMBER, _IN_HAND):
        question = pointer.sub("", question)
    return not re.fullmatch(r"(?i)\W*(?:validate|review|check|judge)?\W*", question)


def source_for(repo: Repo, question: str) -> Source | None:
    """None if the question speaks of no change."""
    if address := _BY_ADDRESS.search(question):
        return _fetched(repo, address[2], project=address[1])
    if number := _BY_NUMBER.search(question):
        return _fetched(repo, number[1])
    return _whole_branch(repo) if _IN_HAND.search(question) else None


def _whole_branch(repo: Repo) -> Source:
    """All that a pull request from here would hold, with or without a PASS, and what is not committed yet."""
    head = repo.head()
    forks = history.merge_bases(repo, [head], trunk_tips(repo)) if head else []
    return Source(base=forks[0]) if forks else Source()


def _fetched(repo: Repo, number: str, project: str = "") -> Source:
    """Hosts keep each request under a ref, so git's own login is enough."""
    remote = remotes.team_remote(repo)
    if remote is None:
        raise AgentOpsError(f"this clone has no remote to fetch pull request {number} from; give --range A..B")
    address = (repo.config(f"remote.{remote}.url") or "").removesuffix("/").removesuffix(".git")
    if project and not re.search(rf"(?i)[/:]{re.escape(project)}\Z", address):
        raise AgentOpsError(f"that pull request belongs to {project}, which is not the remote {remote}")
    # A pattern matches nothing without failing, and only one of these hosts is on the other end.
    into = f"refs/agentops-review/{os.getpid()}"
    refspecs = [f"+refs/{kind}/{number}/*:{into}/{kind}/*" for kind in ("pull", "merge-requests")]
    try:
        remotes.fetch(repo, remote, refspecs)
        fetched = {name.rpartition("/")[2]: tip for name, tip in history.refs(repo, f"{into}/")[0].items()}
        if not fetched:
            raise GitError(f"{remote} has no pull request {number}; fetch its branch, and give --range A..B")
        # The host's trial merge tells the branch that the request is for, which need not be the default one.
        if "merge" in fetched:
            base = repo.commit(f"{fetched['merge']}^1")
        else:
            remotes.fetch(repo, remote, [f"+HEAD:{into}/base"])
            base = repo.commit(f"{into}/base")
        head = fetched.get("head") or repo.commit(f"{fetched['merge']}^2")
    finally:
        for name in history.refs(repo, f"{into}/")[0]:
            repo.without_hooks().attempt("update-ref", "-d", f"{into}/{name}")
    return Source("range", commits=f"{base}..{head}")
