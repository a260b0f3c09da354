"""Linked worktrees for hands-free runs, their branches, and the refs that keep unfinished work."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping

from agentops import paths
from agentops.errors import GitError
from agentops.git import changes, history, trees
from agentops.git.commits import DURABLE
from agentops.git.repo import Repo
from agentops.process import bounded, locks

# Deleting a ref locks packed-refs, which tasks that end together would otherwise give up on.
_PATIENT = ("-c", "core.packedRefsTimeout=10000", "-c", "reftable.lockTimeout=10000")


def add(repo: Repo, folder: str, branch: str, base: str, tree: str) -> Repo:
    """A worktree on `branch` at `base`, whose files are `tree` as staged changes.

    Unstaged, a new file would escape a check such as `git grep`, and an ignored one would be checked but not committed.
    """
    outer = _without_location(repo)
    with _one_at_a_time(repo):
        outer.without_hooks().run(*_PATIENT, "worktree", "add", "--quiet", "--no-checkout", "-B", branch, folder, base)
    made = at(repo, folder, outer.text("-C", folder, "rev-parse", "--absolute-git-dir"))
    if repo.enabled("core.sparsecheckout"):
        made.without_hooks().run("sparse-checkout", "disable")
    # git-crypt looks for its key in the worktree's own git directory.
    for git_dir in (repo.git_dir, repo.common_dir):
        if os.path.isdir(keys := os.path.join(git_dir, "git-crypt")):
            os.symlink(os.path.relpath(keys, made.git_dir), os.path.join(made.git_dir, "git-crypt"))
            break
    stage(made, tree)
    return made


def at(repo: Repo, folder: str, git_dir: str) -> Repo:
    """Git is told where the worktree is, because whoever works in it may damage its `.git` file."""
    env = {**_without_location(repo).env, "GIT_DIR": git_dir, "GIT_WORK_TREE": folder}
    worktree = Repo(folder, git_dir, repo.common_dir, bare=False, env=env)
    worktree.object_format = repo.object_format
    return worktree


def remove(repo: Repo, folder: str, branch: str) -> None:
    """Works on one that is half made or half gone. `git worktree prune` would reach the user's own as well."""
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.exists(folder):
        # Some build tools make their output read-only.
        bounded.run(["chmod", "-R", "u+rwX", folder], cwd="/", timeout=600)
        shutil.rmtree(folder)
    with _one_at_a_time(repo):
        _without_location(repo).attempt("worktree", "remove", "--force", "--force", folder)
    delete_ref(repo, f"refs/heads/{branch}")


def stage(worktree: Repo, tree: str) -> None:
    worktree.without_hooks().run(
        "-c", "core.ignoreStat=false", "read-tree", "-u", "--reset", "--no-recurse-submodules", tree
    )


def restore(worktree: Repo, tree: str, except_for: Callable[[str], bool]) -> list[changes.Change]:
    """Take back what was done to the files of `tree`, and return it."""
    made = changes.between(worktree, tree, trees.snapshot(worktree, ()).tree).values()
    undone = [each for each in made if each.before and not except_for(each.path)]
    if undone:
        options = (f"--source={tree}", "--no-recurse-submodules", "--pathspec-from-file=-", "--pathspec-file-nul")
        names = b"".join(paths.raw(each.path) + b"\0" for each in undone)
        worktree.without_hooks().run("restore", *options, stdin=names)
    return undone


def commit(
    repo: Repo, worktree: Repo, message: str, env: Mapping[str, str], timeout: float, on_tick: Callable[[float], None]
) -> bounded.Ending:
    """`git commit`, with the hooks of the user's checkout: a relative hooks folder may be absent or edited here."""
    settings = ("-c", f"core.hooksPath={repo.git_path('hooks')}", "-c", "gc.auto=0", "-c", "maintenance.auto=false")
    argv = ["git", *settings, *DURABLE, "commit", "--quiet", "--cleanup=whitespace", "--file=-"]
    env = {**env, "AGENTOPS_HOOKS_ROOT": repo.root}
    env.pop("AGENTOPS_HOOKS_DISABLED", None)
    return bounded.run(
        argv, cwd=worktree.root, timeout=timeout, env=env, stdin=message.encode(), merge_output=True, on_tick=on_tick
    )


def files(worktree: Repo, base: str) -> str:
    """The tree of all that is not ignored, less nested repositories and installed packages."""
    with contextlib.suppress(GitError):
        return trees.snapshot(worktree, _SourceFiles(worktree.root)).tree
    # Its index or its git directory is damaged. A new index has to read every file, so it is the second choice.
    with tempfile.TemporaryDirectory(prefix="agentops-") as folder:
        mended = worktree.with_env(GIT_DIR=worktree.common_dir, GIT_INDEX_FILE=os.path.join(folder, "index"))
        mended.without_hooks().run("-c", "core.splitIndex=false", "read-tree", base)
        return trees.snapshot(mended, _SourceFiles(worktree.root)).tree


def tree_of(repo: Repo, commit: str) -> str:
    return repo.text("rev-parse", f"{commit}^{{tree}}")


def names_at_root(repo: Repo, commit: str) -> list[str]:
    return [paths.spell(name) for name in repo.stream("ls-tree", "-z", "--full-tree", "--name-only", commit)]


def loose_commit(repo: Repo, tree: str, parent: str, message: str) -> str:
    """A commit that is on no branch, as a stash is."""
    return repo.text(*DURABLE, "commit-tree", "--no-gpg-sign", "-p", parent, tree, stdin=message.encode())


def keep(repo: Repo, ref: str, tree: str, base: str) -> str:
    """Add a state of the work to `ref`. Earlier states stay in its history."""
    last = repo.resolve(ref) or base
    if tree_of(repo, last) != tree:
        last = loose_commit(repo, tree, last, "Unjudged work of a hands-free run\n")
        repo.without_hooks().run(*_PATIENT, *DURABLE, "update-ref", ref, last)
    return last


def delete_ref(repo: Repo, ref: str) -> None:
    repo.without_hooks().run(*_PATIENT, "update-ref", "-d", ref)


def advance(repo: Repo, branch: str, tip: str) -> None:
    """Fast-forward or create a branch. Git refuses one that is checked out."""
    now = repo.resolve(f"refs/heads/{branch}")
    if now and history.is_ancestor(repo, tip, now):
        return
    if now and not history.is_ancestor(repo, now, tip):
        raise GitError(f"the branch {branch} has commits that the run did not make; rename it, then resume")
    with _one_at_a_time(repo):
        repo.without_hooks().run(*_PATIENT, *DURABLE, "branch", "--force", "--no-track", branch, tip)


class _SourceFiles:
    def __init__(self, root: str) -> None:
        self._root = root

    def __contains__(self, path: object) -> bool:
        parts = paths.native(str(path)).split("/")
        for depth in range(1, len(parts)):
            is_a_venv = os.path.exists(os.path.join(self._root, *parts[:depth], "pyvenv.cfg"))
            if is_a_venv or parts[depth - 1] == "node_modules":
                return False
        name = os.path.join(self._root, *parts)
        return os.path.islink(name) or not os.path.isdir(name)


def _without_location(repo: Repo) -> Repo:
    env = {
        name: value for name, value in repo.env.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    }
    return Repo(repo.root, repo.git_dir, repo.common_dir, bare=repo.bare, env=env)


def _one_at_a_time(repo: Repo) -> contextlib.AbstractContextManager[None]:
    """These commands read every worktree's files, and die on one that another is still writing."""
    return locks.on_folder(os.path.join(repo.common_dir, "objects"))
