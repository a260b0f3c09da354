"""Questions about the commit graph."""

import contextlib
import os
from collections.abc import Collection, Generator, Iterable, Sequence

from agentops import paths
from agentops.errors import AgentOpsError, GitError, IncompleteHistory
from agentops.git.repo import Repo

_BRANCHES = ("refs/heads/", "refs/remotes/")


def is_ancestor(repo: Repo, older: str, newer: str) -> bool:
    """False as well when either commit is missing."""
    return older == newer or repo.attempt("merge-base", "--is-ancestor", older, newer).returncode == 0


def merge_bases(repo: Repo, commits: Iterable[str], others: Collection[str]) -> list[str]:
    """The newest commits that some of `commits` share with some of `others`."""
    if not others:
        return []
    return independent(repo, [base for commit in commits for base in _merge_bases(repo, commit, others)])


def _merge_bases(repo: Repo, commit: str, others: Collection[str]) -> list[str]:
    if commit in others:
        return [commit]
    asked = ("merge-base", "--all", commit, *others)
    return (repo.once(asked, lambda: repo.ask(*asked)) or "").split()


def independent(repo: Repo, commits: Sequence[str]) -> list[str]:
    """Those that are not an ancestor of another, in the order given."""
    unique = list(dict.fromkeys(commits))
    kept = repo.text("merge-base", "--independent", *unique).split() if len(unique) > 1 else unique
    return [commit for commit in unique if commit in kept]


def commits(repo: Repo, *arguments: str) -> list[str]:
    return repo.text("rev-list", *arguments).split()


def graph(repo: Repo, revisions: Iterable[str], *options: str) -> dict[str, list[str]]:
    """The commits of a range with their parents, newest first. Revisions that are not here are ignored."""
    wanted = list(dict.fromkeys(revisions))
    if all(name.startswith("^") or f"^{name}" in wanted for name in wanted):
        return {}
    asked = ("rev-list", "--parents", "--ignore-missing", "--missing=allow-any", *options, *wanted, "--")
    listed = repo.once(asked, lambda: repo.text(*asked))
    found = {commit: parents for commit, *parents in map(str.split, listed.splitlines())}
    if not repo.shallow.isdisjoint(found):
        raise IncompleteHistory
    return found


def parents(repo: Repo, commit: str) -> list[str]:
    return commits(repo, "--parents", "--max-count=1", commit, "--")[1:]


def touching(repo: Repo, path: str, *arguments: str) -> list[str]:
    return commits(repo, *arguments, "--", paths.native(path))


def held(repo: Repo, revisions: Iterable[str], path: str, blob: str) -> bool:
    """Whether the path ever had this content in the history of the revisions."""
    with contextlib.closing(blobs_held(repo, revisions, path)) as blobs:
        return blob in blobs


def blobs_held(repo: Repo, revisions: Iterable[str], path: str) -> Generator[str, None, None]:
    """The contents of a path before and after each commit that changed it. Close it to stop the walk early."""
    plain = ("--no-show-signature", "--no-follow", "--no-renames", "--ignore-missing", "--format=%H")
    diffs = ("--raw", "--no-abbrev", "--root", "--diff-merges=first-parent")
    asked = ("log", *plain, *diffs, *sorted(set(revisions)), "--", paths.native(path))
    with repo.with_env(GIT_FLUSH="1").started(*asked) as log:
        assert log.stdout
        for line in log.stdout:
            if line.startswith(b":"):
                yield from map(bytes.decode, line.split()[2:4])
        if log.wait():
            raise GitError(f"git cannot read the history of {path}; to see why, run: git fsck")


def parse_range(repo: Repo, text: str) -> tuple[str, str]:
    start, dots, end = text.replace("...", "..").partition("..")
    if not dots or not start:
        raise AgentOpsError(f"{text!r} is not a range; write it as A..B")
    return repo.commit(start), repo.commit(end or "HEAD")


def refs(repo: Repo, prefix: str) -> tuple[dict[str, str], str | None]:
    """The branches under a prefix with their tips, and the one that its HEAD points to."""
    tips, default = {}, None
    listed = branch_listing(repo) if prefix.startswith(_BRANCHES) else _listing(repo, prefix)
    for line in listed.split("\n")[:-1]:
        tip, name, target = line.split(" ")
        if not name.startswith(prefix):
            continue
        if not target:
            tips[name.removeprefix(prefix)] = tip
        elif name == f"{prefix}HEAD":
            default = target.removeprefix(prefix)
    return tips, default


def branch_listing(repo: Repo) -> str:
    """The local and the remote branches. It differs whenever one of them has moved."""
    return repo.once("branches", lambda: _listing(repo, *_BRANCHES))


def _listing(repo: Repo, *prefixes: str) -> str:
    return os.fsdecode(repo.run("for-each-ref", "--format=%(objectname) %(refname) %(symref)", *prefixes))
