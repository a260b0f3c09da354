"""Remotes, and moving refs to and from them with git's own transport and credentials."""

import re
from collections.abc import Sequence

from agentops.errors import GitError
from agentops.git.commits import DURABLE
from agentops.git.repo import Repo, complaint
from agentops.process.plain import Finished

# Where a plain `git fetch` puts the team's ledger. Only the team's remote has a refspec that leads here.
# Not under refs/agentops, or `git fetch --prune` with a refspec for that folder would fail on these.
FETCHED = "refs/agentops-fetched"

_USUAL_TRUNKS = ("main", "master", "trunk", "develop")
_RACES = (
    "fetch first",
    "non-fast-forward",
    "failed to update ref",
    "cannot lock",
    "incorrect old value",
    "already exists",
    "stale info",
)
_SIGNS_OF_LOST_OBJECTS = (b"not our ref", b"repository corruption on the remote side", b"upload-pack: git-pack-objects")
_SIGNS_OF_LOCAL_DAMAGE = (b"bad object", b"did not send all necessary objects", b"unresolved delta", b"is corrupt")


class Behind(GitError):
    """The remote's ref is not where it was expected, or is locked."""


class Declined(GitError):
    """The host does not want this update."""


class RemoteLacksObjects(GitError):
    """The remote lists a ref whose history it cannot send."""


class CloneLacksObjects(GitError):
    """What was fetched does not fit what this clone's refs say that it has."""


def names(repo: Repo) -> list[str]:
    return [
        key[len("remote.") : -len(".url")]
        for key in repo.settings
        if key.startswith("remote.") and key.endswith(".url")
    ]


def fetch_refspecs(repo: Repo, remote: str) -> list[str]:
    return [value for key, value in repo.config_entries if key == f"remote.{remote}.fetch"]


def team_remote(repo: Repo) -> str | None:
    """The remote that holds the trunks and the ledger. docs/guides/teams.md lists the order of choice."""
    if chosen := chosen_remote(repo):
        return chosen
    known = names(repo)
    if "origin" in known:
        return "origin"
    if len(known) == 1:
        return known[0]
    return upstream_of_trunk(repo)


def chosen_remote(repo: Repo) -> str | None:
    """The remote that the user named, else the one that `ao init` settled on, even if it was renamed since."""
    if configured := repo.config("agentops.remote"):
        return configured
    for remote in names(repo):
        if any(f":{FETCHED}/" in refspec for refspec in fetch_refspecs(repo, remote)):
            return remote
    return None


def upstream_of_trunk(repo: Repo) -> str | None:
    """The remote that the main branch pulls from, or else the only one that any branch pulls from."""
    known = names(repo)
    for branch in _USUAL_TRUNKS:
        remote = repo.config(f"branch.{branch}.remote")
        if remote in known:
            return remote
    followed = {value for key, value in repo.settings.items() if re.fullmatch(r"branch\..+\.remote", key)}
    followed.intersection_update(known)
    return followed.pop() if len(followed) == 1 else None


def is_team_remote(repo: Repo, name_or_url: str) -> bool:
    team = team_remote(repo)
    if team is None:
        return False
    urls = {repo.config(f"remote.{team}.{key}") for key in ("url", "pushurl")} - {None}
    return name_or_url == team or (repo.config(f"remote.{name_or_url}.url") or name_or_url) in urls


def advertised(repo: Repo, remote: str, *refs: str) -> dict[str, str]:
    """Where the remote says that these refs stand."""
    finished = repo.attempt("ls-remote", "--", remote, *refs)
    if finished.returncode:
        raise GitError(f"cannot fetch from {remote}: {complaint(finished)}")
    lines = (line.split("\t") for line in finished.stdout.decode(errors="replace").splitlines())
    return {ref: value for value, ref in lines if ref in refs}


def fetch(repo: Repo, remote: str, refspecs: Sequence[str], *, deepen: bool = False, again: bool = False) -> None:
    """Fetch these refspecs and no others. If one names a ref that the remote lacks, nothing is fetched.

    `again` also fetches the objects that git believes it has.
    """
    options = ["--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"]
    if deepen:
        # One more would mean "unshallow", which fetches the history of the code as well.
        options.append("--depth=2147483646")
    if again:
        options.append("--refetch")
    finished = repo.without_hooks().attempt(*DURABLE, "fetch", *options, "--refmap=", "--", remote, *refspecs)
    if finished.returncode == 0 or b"couldn't find remote ref" in finished.stderr:
        return
    message = f"cannot fetch from {remote}: {complaint(finished)}"
    if any(sign in finished.stderr for sign in _SIGNS_OF_LOST_OBJECTS):
        raise RemoteLacksObjects(message)
    if any(sign in finished.stderr for sign in _SIGNS_OF_LOCAL_DAMAGE):
        raise CloneLacksObjects(message)
    raise GitError(message)


def push(repo: Repo, remote: str, commit: str | None, ref: str, *, replacing: str | None = None) -> None:
    """Fast-forward one remote ref. With `replacing`, overwrite exactly that value. No commit deletes the ref."""
    options = ["--porcelain", "--no-verify", "--no-follow-tags", "--no-recurse-submodules", "--no-signed"]
    if replacing:
        options.append(f"--force-with-lease={ref}:{replacing}")
    quiet = repo.without_hooks().with_config({f"remote.{remote}.mirror": "false"})
    finished = quiet.attempt("push", *options, "--", remote, f"{commit or ''}:{ref}")
    if finished.returncode == 0:
        return
    statuses = [line for line in finished.stdout.decode(errors="replace").splitlines() if line.startswith("!")]
    if not statuses:
        raise GitError(f"cannot push to {remote}: {complaint(finished)}")
    summary = statuses[0].split("\t")[-1]
    kind = Behind if any(race in summary for race in _RACES) else Declined
    raise kind(f"{remote} refused {ref}: {' '.join([summary, *_said_by_remote(finished)[:3]])}")


def takes_only_branches(repo: Repo, remote: str) -> bool:
    """Ask by deleting a ref that does not exist, which leaves nothing behind if the host allows it."""
    try:
        push(repo, remote, None, "refs/agentops/probe")
    except Declined:
        return True
    return False


def _said_by_remote(finished: Finished) -> list[str]:
    lines = finished.stderr.decode(errors="replace").splitlines()
    said = (line.removeprefix("remote:").strip() for line in lines if line.startswith("remote:"))
    return [line for line in said if line]
