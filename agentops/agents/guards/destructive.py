"""Git commands that throw work away: denied on a trunk, and to a worker anywhere."""

import functools
import os
from typing import NamedTuple

from agentops.agents.guards.git_line import GitLine


class _Loss(NamedTuple):
    """`branches` are those that would lose work. None is the current one."""

    branches: list[str | None]
    instead: str


def for_a_worker(git: GitLine) -> str | None:
    """Workers share refs, stashes and worktrees with each other, and the run that started them lands their work."""
    first = git.operands[0] if git.operands else ""
    shared = {
        "branch": git.has("-D", "-M", "-f", "--force", "-d", "--delete"),
        "checkout": git.has("-B"),
        "push": not git.has("-n", "--dry-run"),
        "rebase": not git.has("--abort", "--continue", "--show-current-patch"),
        "stash": first in ("drop", "clear"),
        "switch": git.has("-C"),
        "update-ref": True,
        "worktree": first in ("remove", "prune", "move"),
    }
    if not (shared.get(git.command) or _discards_edits(git)):
        return None
    return (
        f"a worker must not run this `git {git.command}`: edit your files, undo one with `git restore FILE`, "
        "and leave the rest of git to the run that started you"
    )


class TrunkGuard:
    """Follows the git commands of one script. It asks each repository for its branches once."""

    def __init__(self) -> None:
        self._switched_to: str | None = None
        self._branches = functools.cache(_branches)

    def denial(self, git: GitLine) -> str | None:
        switched_to = self._switched_to
        self._switched_to = _switch_target(git) or switched_to
        loss = _loss(git)
        if loss is None or not loss.branches:
            return None
        from fnmatch import fnmatchcase

        current, trunks = self._branches(git.folder)
        for branch in loss.branches:
            pattern = (branch or switched_to or current).removeprefix("refs/").removeprefix("heads/")
            for name in trunks:
                if fnmatchcase(name, pattern):
                    harm = f"this `git {git.command}` would destroy work on the trunk {name}"
                    return f"{harm}: {loss.instead}, or ask the user"
        return None


def _branches(folder: str) -> tuple[str, list[str]]:
    """The current branch, and the trunks that exist here or on the remote."""
    from agentops.git import history
    from agentops.git.repo import Repo
    from agentops.state import trunks

    repo = Repo.open(folder if os.path.isdir(folder) else os.path.dirname(folder))
    team = trunks.of_team(repo, repo.head())
    existing = {*history.refs(repo, "refs/heads/")[0], *trunks.remote_branches(repo).tips}
    return repo.branch() or "", sorted(filter(team.includes, existing))


def _switch_target(git: GitLine) -> str | None:
    if git.command not in ("checkout", "switch") or "--" in git.arguments:
        return None
    created = [value for name, value in git.options if name in ("-b", "-B", "-c", "-C")]
    if created:
        return created[0]
    if len(git.operands) == 1 and not os.path.lexists(os.path.join(git.folder, git.operands[0])):
        return git.operands[0]
    return None


def _loss(git: GitLine) -> _Loss | None:
    if _discards_edits(git):
        return _Loss([None], "set changes aside with `git stash -u`, undo one file with `git restore FILE`")
    revert = "undo a commit with `git revert`"
    if git.command == "push" and not git.has("-n", "--dry-run"):
        return _Loss(_overwritten_by_push(git), f"take in what is new with `git pull --rebase`, {revert}")
    if git.command == "branch" and git.has("-D", "-d", "--delete", "-M"):
        return _Loss([*git.operands], revert)
    if git.command == "branch" and git.has("-f", "--force"):
        return _Loss([*git.operands[:1]], revert)
    if git.command == "update-ref":
        return _Loss([name for name in git.operands[:1] if name.startswith("refs/heads/")], revert)
    if git.command in ("checkout", "switch"):
        return _Loss([value for name, value in git.options if name in ("-B", "-C")], revert)
    return None


def _discards_edits(git: GitLine) -> bool:
    everything = any(os.path.normpath(word) in (".", ":", "*") for word in git.operands)
    discards = {
        "checkout": everything or git.has("-f", "--force"),
        "clean": not git.has("-n", "--dry-run"),
        "reset": git.has("--hard"),
        "restore": everything and (git.has("-W", "--worktree") or not git.has("-S", "--staged")),
        "switch": git.has("-f", "--force", "--discard-changes"),
    }
    return discards.get(git.command, False)


def _overwritten_by_push(git: GitLine) -> list[str | None]:
    forced = git.has("-f", "--force-with-lease", "-d", "--delete")
    refspecs = git.operands[1:]
    if not refspecs:
        refspecs = ["*"] if git.has("--all", "--branches") else ["HEAD"]
    targets = [each.lstrip("+").rpartition(":")[2] for each in refspecs if forced or each.startswith(("+", ":"))]
    return [None if target in ("HEAD", "@") else target for target in targets]
