"""The paths that `git status` lists."""

from agentops import paths
from agentops.git.repo import Repo


def uncommitted_paths(repo: Repo, *, fold_new_folders: bool = False) -> list[str]:
    """Staged, edited and untracked. With `fold_new_folders`, an untracked folder stands for all that is in it."""
    untracked = "--untracked-files=normal" if fold_new_folders else "--untracked-files=all"
    entries = repo.without_hooks().stream("status", "--porcelain", "-z", "--no-renames", untracked)
    return [paths.spell(entry[3:]) for entry in entries]
