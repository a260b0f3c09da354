"""A repository, and the one way to run git in it."""

import os
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TypeVar

from agentops import paths
from agentops.errors import AgentOpsError, GitError, ReadOnlyGit
from agentops.process import plain
from agentops.process.background import Once

T = TypeVar("T")

# Output is parsed, so the user's language, pathspec defaults and object replacements must not reach it.
_FIXED = {
    "GIT_FLUSH": "0",
    "GIT_GLOB_PATHSPECS": "0",
    "GIT_ICASE_PATHSPECS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NOGLOB_PATHSPECS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "LANGUAGE": "C",
}
_LOCATIONS = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE")

# Git knows this tree without storing it.
_EMPTY_TREES = {
    "sha1": "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "sha256": "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}


class Repo:
    """`root` is the top of the work tree, or the git directory of a repository that has none."""

    def __init__(self, root: str, git_dir: str, common_dir: str, *, bare: bool, env: Mapping[str, str]) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.bare = bare
        self.env = env
        self._answers: Once | None = None

    @classmethod
    def open(cls, folder: str = ".") -> "Repo":
        env = {**os.environ, **_FIXED}
        asked = ["--show-object-format", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-toplevel"]
        found = plain.capture(["git", "-C", folder, "rev-parse", *asked], env=env)
        lines = os.fsdecode(found.stdout).split("\n")[:-1]
        if len(lines) < 3:
            raise AgentOpsError(complaint(found))
        bare = found.returncode != 0
        root = lines[1] if bare else lines[3]
        # Git runs in the root from here on, where a location relative to `folder` would mean something else.
        env |= {name: os.path.abspath(os.path.join(folder, env[name])) for name in _LOCATIONS if name in env}
        if not bare and "GIT_DIR" in env:
            env["GIT_WORK_TREE"] = root
        repo = cls(root, lines[1], lines[2], bare=bare, env=env)
        repo.object_format = lines[0]
        return repo

    def with_env(self, **extra: str) -> "Repo":
        repo = Repo(self.root, self.git_dir, self.common_dir, bare=self.bare, env={**self.env, **extra})
        repo.object_format = self.object_format
        repo._answers = self._answers
        return repo

    def at_one_moment(self) -> "Repo":
        """The same repository, for a command that changes no ref, setting or index. Each question is asked once."""
        if self._answers:
            return self
        repo = self.with_env()
        repo._answers = Once()
        return repo

    def once(self, question: Hashable, ask: Callable[[], T]) -> T:
        """The result of `ask`. At one moment, all who have the same question get the same object."""
        return self._answers.result(question, ask) if self._answers else ask()

    def offline(self) -> "Repo":
        """The same repository, where a partial clone does not go to the network for what it lacks."""
        return self.with_env(GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="")

    def with_config(self, settings: Mapping[str, str]) -> "Repo":
        """The same repository, with settings that hold for every git command and for those that it starts."""
        count = int(self.env.get("GIT_CONFIG_COUNT") or 0)
        extra = {"GIT_CONFIG_COUNT": str(count + len(settings))}
        for number, (key, value) in enumerate(settings.items(), count):
            extra[f"GIT_CONFIG_KEY_{number}"] = key
            extra[f"GIT_CONFIG_VALUE_{number}"] = value
        return self.with_env(**extra)

    def without_hooks(self) -> "Repo":
        """The same repository, where git runs no hook: neither a file nor one that is declared in its config."""
        settings = {"core.hooksPath": os.devnull, "core.fsmonitor": "false"}
        for key in self.settings:
            if key.startswith("hook.") and key.endswith(".event"):
                settings[key.removesuffix("event") + "enabled"] = "false"
        return self.with_config(settings)

    @cached_property
    def object_format(self) -> str:
        """`sha1` or `sha256`."""
        return self.text("rev-parse", "--show-object-format")

    @property
    def empty_tree(self) -> str:
        return _EMPTY_TREES[self.object_format]

    @property
    def objects_folder(self) -> str:
        return self.env.get("GIT_OBJECT_DIRECTORY") or os.path.join(self.common_dir, "objects")

    @property
    def index_file(self) -> str:
        return self.env.get("GIT_INDEX_FILE") or os.path.join(self.git_dir, "index")

    def attempt(self, *arguments: str, stdin: bytes = b"") -> plain.Finished:
        return plain.capture(["git", *arguments], cwd=self.root, env=self.env, stdin=stdin)

    def started(self, *arguments: str) -> AbstractContextManager[plain.Child]:
        return plain.started(["git", *arguments], cwd=self.root, env=self.env)

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return _checked(self.attempt(*arguments, stdin=stdin)).stdout

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """The output of a command whose exit code 1 means "no" or "not found"."""
        finished = self.attempt(*arguments)
        return None if finished.returncode == 1 else os.fsdecode(_checked(finished).stdout).removesuffix("\n")

    def stream(self, *arguments: str, separator: bytes = b"\0", stdin: bytes = b"") -> Generator[bytes, None, None]:
        _checked((yield from plain.records(["git", *arguments], separator, cwd=self.root, env=self.env, stdin=stdin)))

    def resolve(self, name: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", "--end-of-options", name)

    def commit(self, revision: str) -> str:
        """The commit that a user named."""
        if found := self.resolve(f"{revision}^{{commit}}"):
            return found
        raise AgentOpsError(f"{revision!r} is not a commit here" + ("; this clone is shallow" if self.shallow else ""))

    def lookup(self, names: Iterable[str]) -> list[str | None]:
        """Resolve many names with one process."""
        asked = os.fsencode("".join(f"{name}\n" for name in names))
        found = self.text("cat-file", "--batch-check=%(objectname)", stdin=asked).split("\n") if asked else []
        return [None if " " in line else line for line in found]

    def read(self, name: str) -> bytes | None:
        """The content of a blob, such as `COMMIT:PATH`."""
        header, _, content = self.run("cat-file", "--batch", "-z", stdin=os.fsencode(name) + b"\0").partition(b"\n")
        return content[:-1] if header.split(b" ")[1:2] == [b"blob"] else None

    def git_path(self, name: str) -> str:
        return self.text("rev-parse", "--path-format=absolute", "--git-path", name)

    def config(self, key: str) -> str | None:
        return self.settings.get(key)

    def enabled(self, key: str) -> bool:
        return key in self.settings and self.ask("config", "--type=bool", key) == "true"

    def set_config(self, key: str, value: str | None) -> None:
        if value is None:
            self.attempt("config", "--local", "--unset-all", key)
        else:
            self.run("config", "--local", "--replace-all", key, value)
        self._forget_config()

    def add_config(self, key: str, value: str) -> None:
        """Add one value to a key that can have several."""
        self.run("config", "--local", "--add", key, value)
        self._forget_config()

    def remove_config(self, key: str, value: str) -> None:
        self.attempt("config", "--local", "--fixed-value", "--unset-all", key, value)
        self._forget_config()

    def _forget_config(self) -> None:
        self.__dict__.pop("config_entries", None)
        self.__dict__.pop("settings", None)

    @cached_property
    def config_entries(self) -> list[tuple[str, str]]:
        """All of git's configuration. Git gives section and variable names in lower case."""
        given = tuple(each for each in self.env.items() if each[0].startswith(("GIT_CONFIG", "GIT_DIR")))
        listed = self.once(("config", given), lambda: self.text("config", "--list", "-z"))
        entries = (entry.partition("\n") for entry in listed.split("\0"))
        return [(key, value) for key, _, value in entries]

    @cached_property
    def settings(self) -> dict[str, str]:
        """The last value of each key."""
        return dict(self.config_entries)

    def forget_shallow(self) -> None:
        self.__dict__.pop("shallow", None)

    @cached_property
    def shallow(self) -> frozenset[str]:
        """The commits whose parents were cut off."""
        try:
            with open(os.path.join(self.common_dir, "shallow")) as file:
                return frozenset(file.read().split())
        except FileNotFoundError:
            return frozenset()

    def head(self) -> str | None:
        return self.once("head", lambda: self.resolve("HEAD"))

    def branch(self) -> str | None:
        """The branch that is checked out, or that is being rebased."""
        name = self.once("branch", lambda: self.ask("symbolic-ref", "--quiet", "HEAD")) or ""
        for folder in ("rebase-merge", "rebase-apply"):
            if not name and os.path.exists(note := os.path.join(self.git_dir, folder, "head-name")):
                with open(note, "rb") as file:
                    name = os.fsdecode(file.read().strip())
        return paths.from_native(name.removeprefix("refs/heads/")) if name.startswith("refs/heads/") else None

    def merge_heads(self) -> list[str]:
        # While pre-merge-commit runs, MERGE_HEAD is not written yet and the heads are in the environment.
        heads = [name.removeprefix("GITHEAD_") for name in self.env if name.startswith("GITHEAD_")]
        if not heads and os.path.exists(note := os.path.join(self.git_dir, "MERGE_HEAD")):
            with open(note) as file:
                heads = file.read().split()
        return [commit for commit in self.lookup(f"{head}^{{commit}}" for head in heads) if commit]

    def require_work_tree(self) -> None:
        if self.bare:
            raise AgentOpsError("this command needs a work tree")

    def relative(self, name: str) -> str:
        """A path that a user gave, as a path from the root. Globs start at the root, and so may any other path."""
        from_root = not set("*?").isdisjoint(name) or os.path.lexists(os.path.join(self.root, name))
        if self.bare or (from_root and not os.path.lexists(name)):
            name = os.path.join(self.root, name)
        folder, last = os.path.split(os.path.abspath(name))
        path = os.path.relpath(os.path.join(os.path.realpath(folder), last), self.root)
        if path.split("/")[0] == "..":
            raise AgentOpsError(f"{name} is outside the repository")
        return paths.from_native(path)


def complaint(finished: plain.Finished) -> str:
    """The line of git's error output that names the cause."""
    lines = [line.strip() for line in finished.stderr.decode(errors="replace").splitlines() if line.strip()]
    causes = [line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))]
    if not lines:
        return f"exit code {finished.returncode}"
    return causes[0] if causes else lines[0]


def _checked(finished: plain.Finished) -> plain.Finished:
    if finished.returncode:
        cause = complaint(finished)
        raise ReadOnlyGit() if cause.endswith("Read-only file system") else GitError(f"git: {cause}")
    return finished
