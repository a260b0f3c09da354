"""Builds trees and throw-away checkouts without touching the user's index or files."""

import contextlib
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Container, Iterable, Iterator

import msgspec

from agentops import paths
from agentops.errors import GitError
from agentops.git.changes import Change
from agentops.git.repo import Repo, complaint
from agentops.process import background, plain

# A private index must not write shared index files, start a file monitor or run the user's index hook.
_PRIVATE = ("-c", "core.splitIndex=false")
_FULL = (*_PRIVATE, "-c", "core.sparseCheckout=false", "-c", "index.sparse=false")
# Settings of shells, editors, agents and package managers, and the parts of a bare repository. Empty, they say nothing.
_PLACEHOLDERS = (
    rb"(.*/)?(\.(bash|z)\w+|\.profile|\.git(config|modules)|\.ripgreprc|\.mcp\.json|\.env(\.(local|dev|prod|test)[\w.]*)?"
    rb"|\.(claude|codex|cursor|gemini|agents|idea|vscode)(/[\w-]+(\.local)?(\.json|\.toml|\.md)?)?)"
    rb"|HEAD|config|hooks|objects|refs|node_modules|\.npmrc|\.yarnrc(\.yml)?|bunfig\.toml"
    rb"|package(-lock)?\.json|pnpm-lock\.yaml"
)


class Snapshot(msgspec.Struct, frozen=True):
    """What `git add -A` would commit, less the untracked files that were `left_out`."""

    tree: str
    left_out: list[str]


class Merged(msgspec.Struct, frozen=True):
    tree: str
    conflicts: list[str]


@contextlib.contextmanager
def private_index(repo: Repo, *, copy: bool) -> Iterator[Repo]:
    """The same repository with an index that is thrown away: a copy of the real one, or an empty one."""
    with tempfile.TemporaryDirectory(prefix="agentops-") as folder:
        index = os.path.join(folder, "index")
        if copy:
            # The copy keeps its time stamp: git compares it with the files' to catch edits within one second.
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(repo.index_file, index)
        yield repo.without_hooks().with_env(GIT_INDEX_FILE=index)


@contextlib.contextmanager
def everything_staged(repo: Repo, include: Container[str]) -> Iterator[tuple[Repo, list[str]]]:
    """The repository as `git add -A` would leave it, and the untracked files that were kept out."""
    quiet = repo.without_hooks()
    untracked = background.start(lambda: list(quiet.stream("ls-files", "-zo", "--exclude-standard")))
    with private_index(repo, copy=True) as private:
        private.run(*_PRIVATE, "add", "--update")
        added, left_out = [], []
        for name in untracked():
            path = paths.spell(name.rstrip(b"/"))
            # A nested repository or worktree is listed with a slash.
            if path not in include or name.endswith(b"/") or _is_placeholder(repo, name):
                left_out.append(path)
            else:
                added.append(name + b"\0")
        if added:
            private.run(*_PRIVATE, "update-index", "--add", "--replace", "-z", "--stdin", stdin=b"".join(added))
        yield private, left_out


def _is_placeholder(repo: Repo, name: bytes) -> bool:
    """A sandbox keeps an agent from making certain files by putting an empty file or a device in their place."""
    try:
        found = os.lstat(os.path.join(os.fsencode(repo.root), name))
    except FileNotFoundError:
        return True
    if not stat.S_ISREG(found.st_mode):
        return not stat.S_ISLNK(found.st_mode)
    is_read_only = not found.st_mode & stat.S_IWUSR
    return found.st_size == 0 and (is_read_only or bool(re.fullmatch(_PLACEHOLDERS, name)))


def snapshot(repo: Repo, include: Container[str]) -> Snapshot:
    with everything_staged(repo, include) as (private, left_out):
        return Snapshot(private.text(*_PRIVATE, "write-tree"), left_out)


def index_tree(repo: Repo) -> str:
    with private_index(repo, copy=True) as private:
        return private.text(*_PRIVATE, "write-tree")


def apply(repo: Repo, tree: str | None, changes: Iterable[Change]) -> str:
    """A tree with some paths put into their `after` states."""
    absent = "0 " + "0" * len(repo.empty_tree)
    entries = b"".join(f"{c.after or absent}\t".encode() + paths.raw(c.path) + b"\0" for c in changes)
    with private_index(repo, copy=False) as private:
        private.run(*_FULL, "read-tree", tree or repo.empty_tree)
        private.run(*_FULL, "update-index", "--replace", "-z", "--index-info", stdin=entries)
        return private.text(*_FULL, "write-tree", "--missing-ok")


def with_attribute(repo: Repo, tree: str, among: Iterable[str], name: str, value: str) -> set[str]:
    """The paths to which the tree's own .gitattributes files give this attribute."""
    with private_index(repo, copy=False) as private:
        private.run(*_FULL, "read-tree", tree)
        asked = ("-c", "core.attributesFile=/dev/null", "check-attr", "--cached", "-z", "--stdin", name)
        fields = private.run(*asked, stdin=b"".join(paths.raw(path) + b"\0" for path in among)).split(b"\0")
    return {
        paths.spell(path) for path, found in zip(fields[::3], fields[2::3], strict=False) if found == value.encode()
    }


def merge(repo: Repo, ours: str, theirs: str) -> Merged:
    """The merge as git would make it with default settings. Conflicted files hold markers."""
    defaults = ("-c", "merge.renames=true", "-c", "merge.directoryRenames=conflict", "-c", "merge.renormalize=false")
    options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    finished = repo.attempt(*defaults, "merge-tree", *options, ours, theirs)
    if finished.returncode > 1 or not finished.stdout:
        raise GitError(f"git: {complaint(finished)}")
    tree, *conflicts = (paths.spell(field) for field in finished.stdout.split(b"\0") if field)
    if finished.returncode and not conflicts:
        conflicts = ["."]  # Some conflicts, such as a split folder rename, name no file.
    return Merged(tree, conflicts)


@contextlib.contextmanager
def scratch_objects(repo: Repo) -> Iterator[Repo]:
    """The same repository, with new objects going to a temporary folder. This works where .git is read-only."""
    with tempfile.TemporaryDirectory(prefix="agentops-") as folder:
        os.mkdir(os.path.join(folder, "info"))
        with open(os.path.join(folder, "info", "alternates"), "wb") as file:
            file.write(os.fsencode(repo.objects_folder) + b"\n")
        yield repo.with_env(GIT_OBJECT_DIRECTORY=folder)


class Checkout:
    """A repository of its own that borrows the objects, so that a crash leaves nothing behind in the real one."""

    def __init__(self, repo: Repo, folder: str, head: str | None) -> None:
        from agentops.process import bounded

        self.folder = folder
        own = os.path.join(folder, ".git")
        plain.capture(["git", "init", "--quiet", "--template=", folder], env=bounded.clean_environment())
        with open(os.path.join(own, "objects", "info", "alternates"), "wb") as file:
            file.write(os.fsencode(repo.objects_folder) + b"\n")
        if repo.shallow:
            shutil.copy(os.path.join(repo.common_dir, "shallow"), own)
        if head:
            plain.capture(
                ["git", "update-ref", "--no-deref", "HEAD", head], cwd=folder, env=bounded.clean_environment()
            )
        # Files are written through the real repository, which knows the filters (LFS) and where their data is.
        self._writer = repo.without_hooks().with_env(
            GIT_DIR=repo.git_dir, GIT_WORK_TREE=folder, GIT_INDEX_FILE=f"{own}/index"
        )
        self._writer.root = folder

    def switch(self, tree: str) -> None:
        self._writer.run(*_FULL, "read-tree", "-u", "--reset", "--no-recurse-submodules", tree)

    def tree(self) -> str:
        """The tracked files as they are now."""
        return snapshot(self._writer, ()).tree


@contextlib.contextmanager
def checkout(repo: Repo, tree: str, head: str | None) -> Iterator[Checkout]:
    with tempfile.TemporaryDirectory(prefix="agentops-", ignore_cleanup_errors=True) as parent:
        # Build tools take the project's name from its folder.
        made = Checkout(repo, os.path.join(os.path.realpath(parent), os.path.basename(repo.root)), head)
        made.switch(tree)
        yield made
