"""Finds the commit that a candidate exactly reverts."""

from agentops.evidence.changed_files import ChangedFiles, Role
from agentops.git import changes, contents, history
from agentops.git.changes import Change
from agentops.git.repo import Repo

_COMMITS_TO_SEARCH = 500
_MOST_TRIED = 20


def reverted_commit(files: ChangedFiles) -> str | None:
    """The commit in the base's history that the candidate takes back, whole and with nothing added.

    Taking back only tests or their settings is no revert here: that would be a way to drop a failing test.
    """
    repo, base = files.repo, files.snapshot.candidate.base
    undoing = [file for file in files.having(Role.CODE, Role.DATA, Role.UPKEEP) if file.path not in files.settings]
    if not base or not undoing:
        return None
    # Prose may go with it, such as a line in the changelog.
    ours = {file.path: file.change for file in files.all if file.role is not Role.PROSE and not file.exempt}
    prose = {file.path for file in files.having(Role.PROSE)}
    limits = [f"--max-count={_MOST_TRIED}", "--full-history", "--min-parents=1", base]
    if oldest := repo.resolve(f"{base}~{_COMMITS_TO_SEARCH}"):
        limits.append(f"^{oldest}")
    for commit in history.touching(repo, undoing[0].path, *limits):
        theirs = changes.between(repo, f"{commit}^", commit)
        if not ours.keys() <= theirs.keys() <= ours.keys() | prose:
            continue
        if all(_takes_back(repo, change, theirs[path]) for path, change in ours.items()):
            return commit
    return None


def _takes_back(repo: Repo, ours: Change, theirs: Change) -> bool:
    """Where the file was edited since, the result must be what `git revert` makes."""
    if ours.before == theirs.after:
        return ours.after == theirs.before
    if not (ours.before and ours.after and theirs.before and theirs.after and contents.is_plain_edit(ours)):
        return False
    from agentops.git.blobs import Blobs

    held = contents.of_states(repo, [ours.before, ours.after, theirs.before, theirs.after])
    blobs = Blobs(repo)
    try:
        return blobs.merge(held[theirs.after], held[ours.before], held[theirs.before]) == held[ours.after]
    finally:
        blobs.close()
