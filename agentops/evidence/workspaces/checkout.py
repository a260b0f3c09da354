"""A folder that holds one tree of a repository, with its submodules."""

import os
import shutil
from functools import cached_property

from agentops.errors import GitError
from agentops.evidence.workspaces import files
from agentops.evidence.workspaces.tracked import TrackedFiles
from agentops.git.repo import Repo

_SETTINGS = (
    "core.checkStat=default",
    "core.fileMode=true",
    "core.ignoreStat=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.trustctime=true",
    "core.untrackedCache=false",
    "diff.autoRefreshIndex=true",
    "index.sparse=false",
)
_OPTIONS = [word for setting in _SETTINGS for word in ("-c", setting)]


class KeptCheckout:
    """Paths are relative to `folder`, as the operating system spells them."""

    def __init__(self, repo: Repo, folder: str, slot: str, head: str | None, work_trees: list[str]) -> None:
        self.folder = folder
        self.tracked = TrackedFiles("")
        self._tracked_by_tree: dict[str, TrackedFiles] = {}
        self._repo = repo
        self._slot = slot
        self._head = head
        self._work_trees = work_trees
        self._submodules: dict[str, KeptCheckout] = {}
        # The index lies outside the folder, where no command finds it.
        self._index = os.path.join(slot, f"index-{files.digest(folder)}")
        # Files are written through the real repository, which knows the filters (LFS) and where their data is.
        env = {
            **repo.without_hooks().env,
            "GIT_DIR": repo.git_dir,
            "GIT_WORK_TREE": folder,
            "GIT_INDEX_FILE": self._index,
        }
        self._writer = Repo(folder, repo.git_dir, repo.common_dir, bare=False, env=env)

    def switch(self, tree: str) -> None:
        """Put the tracked files right. Untracked ones stay."""
        try:
            self._read_tree(tree)
        except (GitError, PermissionError):
            files.remove(self.folder)
            files.remove(self._index)
            self._read_tree(tree)
        self._write_git_folder()
        self.fill_submodules(tree)

    def fill_submodules(self, tree: str) -> None:
        if tree not in self._tracked_by_tree:
            self._tracked_by_tree[tree] = TrackedFiles(self._writer.text("ls-tree", "-rz", "--full-tree", tree))
        self.tracked = self._tracked_by_tree[tree]
        self._submodules = {}
        for path, commit in self.tracked.submodules.items():
            self._switch_submodule(path, commit)

    def untracked(self) -> list[str]:
        """Ignored or not. A folder with no tracked file is one entry."""
        found = [name.rstrip("/") for name in self._names("ls-files", "-z", "--others", "--directory")]
        for path, submodule in self._submodules.items():
            found += [f"{path}/{name}" for name in submodule.untracked()]
        return found

    def altered(self) -> list[str]:
        found = self._names("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=all")
        return found + [path for path, submodule in self._submodules.items() if submodule.altered()]

    def restore(self, names: list[str]) -> None:
        if own := [name for name in names if name not in self._submodules]:
            self._writer.run(*_OPTIONS, "checkout-index", "--force", "--", *own)

    def _names(self, *arguments: str) -> list[str]:
        return self._writer.text(*_OPTIONS, *arguments).split("\0")[:-1]

    def _read_tree(self, tree: str) -> None:
        if os.path.islink(self.folder):
            os.unlink(self.folder)
        os.makedirs(self.folder, exist_ok=True)
        files.remove(self._index + ".lock")
        self._writer.run(*_OPTIONS, "read-tree", "-u", "--reset", "--no-recurse-submodules", tree)

    def _write_git_folder(self) -> None:
        """A repository that borrows the objects, for commands that ask git. Nothing that they do reaches the clone."""
        own = os.path.join(self.folder, ".git")
        files.remove(own)
        os.makedirs(os.path.join(own, "refs"))
        for name, text in self._git_files.items():
            files.write(os.path.join(own, name), os.fsencode(text))
        shutil.copy2(self._index, os.path.join(own, "index"))

    @cached_property
    def _git_files(self) -> dict[str, str]:
        config = "[core]\nrepositoryformatversion = 0\n"
        if self._repo.config("extensions.objectformat") == "sha256":
            config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
        texts = {
            "HEAD": f"{self._head or 'ref: refs/heads/main'}\n",
            "config": config,
            "objects/info/alternates": self._repo.git_path("objects") + "\n",
        }
        # Build tools take the version from the tags.
        if tags := self._repo.text("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"):
            texts["packed-refs"] = tags + "\n"
        if self._repo.shallow:
            texts["shallow"] = "".join(f"{commit}\n" for commit in self._repo.shallow)
        return texts

    def _switch_submodule(self, path: str, commit: str) -> None:
        """A submodule whose commit this clone lacks stays empty, as in a fresh clone."""
        folder = os.path.join(self.folder, path)
        work_trees = [os.path.join(work_tree, path) for work_tree in self._work_trees]
        places = [os.path.join(work_tree, ".git") for work_tree in work_trees]
        places.append(os.path.join(self._repo.common_dir, "modules", path))
        for place in filter(os.path.exists, places):
            repo = _repository_at(place, self._repo)
            if repo.attempt("cat-file", "-e", commit).returncode == 0:
                self._submodules[path] = KeptCheckout(repo, folder, self._slot, commit, work_trees)
                self._submodules[path].switch(commit)
                return
        files.remove(folder)
        os.mkdir(folder)


def _repository_at(place: str, outer: Repo) -> Repo:
    """`place` is a git directory, or a file that names one."""
    git_dir = place
    if os.path.isfile(place):
        named = os.fsdecode(files.read(place)).removeprefix("gitdir:").strip()
        git_dir = os.path.join(os.path.dirname(place), named)
    env = {name: value for name, value in outer.env.items() if name not in ("GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")}
    root = os.path.dirname(place)
    return Repo(root, git_dir, git_dir, bare=False, env=env | {"GIT_DIR": git_dir, "GIT_WORK_TREE": root})
