"""Keeps a checkout and its copy of the environment in step with the tree that is asked for."""

import contextlib
import glob
import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import msgspec

from agentops import paths
from agentops.errors import AgentOpsError
from agentops.evidence.file_names import is_loaded_by_runners
from agentops.evidence.workspaces import copying, files, ignored, setup, slots
from agentops.evidence.workspaces.checkout import KeptCheckout
from agentops.evidence.workspaces.environment import Environment
from agentops.git.repo import Repo
from agentops.policy import Policy
from agentops.process.progress import Progress

_BUILD_CACHES = (".gradle", ".tox", ".nox", ".mypy_cache", ".zig-cache")
_BY_PRODUCTS = r"/(__pycache__|\.[\w.-]*cache|\.husky(/_)?|[^/]+\.log)$"
_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg")
# Larger environments are compared in full once a validation, and after that only where packages are added.
_FILES_COMPARED_AT_EACH_SWITCH = 3000
_PACKAGE_FOLDERS = ("", "/bin", "/.bin", "/lib/*/site-packages")


class _State(msgspec.Struct):
    """What a slot holds beside the tree. Paths are absolute."""

    sources: str = ""
    setup_inputs: str = ""
    # The copies, the package folders that `setup` made, and how they were when they were ready.
    installed: list[str] = []
    installed_stamp: str = ""
    installed_at: int = 0
    # The `setup` commands that made something else, which may come from any source file, and what they made.
    builders: list[str] = []
    built: list[str] = []
    built_from: str = ""
    built_stamp: str = ""


class Workspace(contextlib.ExitStack):
    def __init__(self, repo: Repo, policy: Policy, head: str | None, progress: Progress) -> None:
        super().__init__()
        self._repo = repo
        self._policy = policy
        self._head = head
        self._progress = progress
        self.check_commands: Sequence[str] = ()
        self._tree = ""
        self._wanted_by_tree: dict[str, tuple[str, str]] = {}
        self._glance: object = None
        self._altered_by_setup: list[str] = []

    @cached_property
    def folder(self) -> str:
        # Build tools take the project's name from its folder.
        return os.path.join(self._slot, "w", os.path.basename(ignored.work_trees(self._repo)[-1]))

    @property
    def fingerprint(self) -> str:
        """Names the environment. Results from one with another name may not hold."""
        return self._environment.fingerprint

    def switch(self, tree: str) -> None:
        """Hold exactly this tree and the environment. Of what earlier commands did, only build caches stay."""
        try:
            self._checkout.switch(tree)
            self._tree = tree
            self._altered_by_setup = []
            if not self._is_installed():
                self._install()
            elif (self._state.built_from, self._state.built_stamp) != (tree, _stamp(self._state.built)):
                self._rebuild(tree)
            else:
                self._clean(self._state.installed + self._state.built)
        except OSError as error:
            raise AgentOpsError(f"cannot prepare the workspace: {error}") from error

    def environment(self) -> dict[str, str]:
        """The variables for each command that runs here."""
        env = self._environment.variables(self.folder, self._slot)
        if any(map(self._checkout.tracked.has_file_named, _PYTHON_PROJECT)):
            env["AGENTOPS_WORKSPACE"] = "\n".join([self.folder, *self._environment.work_trees])
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [self._python_start_up, env.get("PYTHONPATH")]))
        return env

    def on_demand(self, tree: str) -> Callable[[], tuple[str, dict[str, str]]]:
        """A function that makes the workspace hold a tree, and gives its folder and variables."""

        def ready() -> tuple[str, dict[str, str]]:
            self.switch(tree)
            return self.folder, self.environment()

        return ready

    @contextlib.contextmanager
    def replaced(self, path: str, content: bytes) -> Iterator[None]:
        """Inside the block, one file has other content."""
        file = os.path.realpath(os.path.join(self.folder, paths.native(path)))
        if not files.is_within(file, self.folder):
            raise AgentOpsError(f"{path} leads out of the workspace")
        original, mode = files.read(file), os.stat(file).st_mode
        try:
            _write_source(file, content, mode)
            # The content may well not build. Then the tests find nothing built, as they would for a user.
            with contextlib.suppress(setup.SetupFailed):
                self._rebuild_if_built("")
            yield
        finally:
            _write_source(file, original, mode)
        self._rebuild_if_built(self._tree)

    def altered(self) -> list[str]:
        """The tracked paths that commands changed since the last switch."""
        return [paths.from_native(path) for path in self._checkout.altered() if path not in self._altered_by_setup]

    @cached_property
    def _slot(self) -> str:
        return self.enter_context(slots.hold(self._repo, ignored.work_trees(self._repo)))

    @cached_property
    def _environment(self) -> Environment:
        return Environment(self._repo, self._policy)

    @cached_property
    def _checkout(self) -> KeptCheckout:
        return KeptCheckout(self._repo, self.folder, self._slot, self._head, ignored.work_trees(self._repo))

    @cached_property
    def _state(self) -> _State:
        try:
            return msgspec.convert(json.loads(files.read(os.path.join(self._slot, "state.json"))), _State)
        except (FileNotFoundError, ValueError):
            return _State()

    def _save(self) -> None:
        # The standard encoder can write a path that is not UTF-8. Half a file reads as no state, which is safe.
        files.write(os.path.join(self._slot, "state.json"), json.dumps(msgspec.to_builtins(self._state)).encode())

    @cached_property
    def _python_start_up(self) -> str:
        folder = os.path.join(self._slot, "python")
        script = files.read(os.path.join(os.path.dirname(__file__), "_sitecustomize.py"))
        files.remove(folder)
        files.write(os.path.join(folder, "sitecustomize.py"), script)
        return folder

    def _copies(self) -> dict[str, str]:
        """For each copy its source. What the tree has at the same place, or on the way there, comes first."""
        tracked = self._checkout.tracked
        copies = self._environment.targets(self.folder, self._slot)
        for path in self._environment.inside:
            if tracked.has_folder(path) or any(map(tracked.has_file, (path, *files.parents(path)))):
                del copies[os.path.join(self.folder, path)]
        return copies

    def _wanted(self) -> tuple[str, str]:
        """Digests of what is copied, and of what `setup` reads."""
        if self._tree not in self._wanted_by_tree:
            sources = files.digest((self.fingerprint, self._copies()))
            inputs = setup.inputs(self._policy.validate.setup, self._checkout.tracked)
            self._wanted_by_tree[self._tree] = sources, inputs
        return self._wanted_by_tree[self._tree]

    def _is_installed(self) -> bool:
        state = self._state
        if (state.sources, state.setup_inputs) != self._wanted():
            return False
        is_large = sum(map(len, self._environment.listings.values())) > _FILES_COMPARED_AT_EACH_SWITCH
        glance = _glance(state.installed)
        if is_large and glance == self._glance:
            return True
        self._glance = glance
        return state.installed_stamp == _stamp(state.installed)

    def _install(self) -> None:
        state, copies = self._state, self._copies()
        # Saved first, so that a run that is killed halfway is never taken for a finished one.
        state.sources = ""
        self._save()
        self._clean(list(copies))
        if copies and not state.installed_at:
            self._progress.note("copying the environment into the workspace")
        relocation = self._environment.relocation(self.folder, self._slot)
        for target, source in copies.items():
            copying.mirror(source, self._environment.listings[source], target, relocation, state.installed_at)
        state.installed, state.builders, state.built = list(copies), [], []
        self._run_setup(self._policy.validate.setup, self._tree)
        state.sources, state.setup_inputs = self._wanted()
        self._mark_ready()

    def _rebuild_if_built(self, built_from: str) -> None:
        if self._state.builders:
            self._rebuild(built_from)

    def _rebuild(self, built_from: str) -> None:
        state = self._state
        state.built_from, state.built = "", []
        self._clean(state.installed)
        if not state.builders:
            return
        if state.installed_stamp != _stamp(state.installed):
            state.sources = ""  # A command wrote into the packages, so the next switch installs anew.
        self._save()
        self._run_setup(tuple(state.builders), built_from)
        self._mark_ready()

    def _mark_ready(self) -> None:
        state = self._state
        state.installed_stamp, state.installed_at = _stamp(state.installed), time.time_ns()
        state.built_stamp = _stamp(state.built)
        self._glance = _glance(state.installed)
        self._save()

    def _run_setup(self, commands: tuple[str, ...], built_from: str) -> None:
        state = self._state
        altered_before = set(self.altered() if commands else ())
        for command in commands:
            before = self._built_so_far()
            setup.run(command, self.folder, self.environment(), self._policy.validate.timeout, self._progress)
            # It may run the change's own code, which must not rewrite what the change is measured by.
            rewritten = [path for path in self._checkout.altered() if paths.from_native(path) not in altered_before]
            self._checkout.restore([path for path in rewritten if self._measures(paths.from_native(path))])
            made = [path for path in self._untracked(state.installed) if not _is_by_product(path)]
            state.installed += [path for path in made if setup.is_installed(path)]
            self._altered_by_setup = [
                path for path in self._checkout.altered() if paths.from_native(path) not in altered_before
            ]
            state.built = [path for path in made if path not in state.installed]
            state.built += [os.path.join(self.folder, path) for path in self._altered_by_setup]
            if self._built_so_far() != before and command not in state.builders:
                state.builders.append(command)
        state.built_from = built_from

    def _measures(self, path: str) -> bool:
        """Whether it is a test, or a script that a check runs."""
        from agentops import shell

        validate = self._policy.validate
        commands = [*self.check_commands, *(each.run for each in validate.required)]
        commands += [suite.command for suite in self._policy.suites.values() if suite.command]
        scripts = [script for command in commands for script in shell.scripts(command)]
        return path in paths.Patterns([*validate.tests, *map(paths.literal, scripts)]) or is_loaded_by_runners(path)

    def _built_so_far(self) -> object:
        return _stamp(self._state.built), {
            each for path in self._state.installed for each in setup.installed_copies(path)
        }

    def _clean(self, kept: list[str]) -> None:
        for path in self._untracked(kept):
            if not _is_build_cache(path):
                files.remove(path)

    def _untracked(self, kept: list[str]) -> list[str]:
        """All that is neither tracked nor kept."""
        holds_kept = {parent for path in kept for parent in files.parents(path)}
        waiting = [os.path.join(self.folder, path) for path in self._checkout.untracked()]
        found = []
        while waiting:
            path = waiting.pop()
            if path in holds_kept and os.path.isdir(path) and not os.path.islink(path):
                waiting += [os.path.join(path, name) for name in os.listdir(path)]
            elif path not in kept:
                found.append(path)
        return found


def _is_build_cache(path: str) -> bool:
    name = os.path.basename(path)
    return name in _BUILD_CACHES or (name == "target" and os.path.exists(os.path.join(path, "CACHEDIR.TAG")))


def _is_by_product(path: str) -> bool:
    return _is_build_cache(path) or bool(re.search(_BY_PRODUCTS, path))


def _stamp(tops: list[str]) -> str:
    return files.digest([files.stamp(files.listing(top), exact=True) for top in tops])


def _glance(tops: list[str]) -> object:
    """Changes when a package is added or removed."""
    folders = [folder for top in tops for inside in _PACKAGE_FOLDERS for folder in glob.glob(glob.escape(top) + inside)]
    return [(folder, os.lstat(folder).st_ctime_ns) for folder in folders]


def _write_source(file: str, content: bytes, mode: int) -> None:
    """The file gets a new time, for build tools. Python compares whole seconds only, so its bytecode is removed."""
    files.write(file, content, mode)
    files.remove(os.path.join(os.path.dirname(file), "__pycache__"))
