"""One task's worktree. It is made anew after each worker, so nothing that git would not commit reaches a check."""

import contextlib
import os
import shutil
from collections.abc import Callable

from agentops.evidence.workspaces import SetupFailed, copy_environment, fill_submodules, setup
from agentops.git import worktrees
from agentops.git.changes import Change
from agentops.git.repo import Repo
from agentops.process import bounded
from agentops.runs import names
from agentops.runs.runner import Runner, TaskProgress


class TaskWorktree:
    def __init__(self, runner: Runner, task: str) -> None:
        self.runner, self.task = runner, task
        self.progress = TaskProgress(runner, task)
        self.home = runner.run_dir.home / "tasks" / task
        # Build tools take the project's name from its folder.
        self.folder = self.home / "tree" / runner.run_dir.project
        self.ref = names.work_refs(runner.run) + task
        self._branch = names.task_branch(runner.run, task)
        # It exists while the files hold work that the ref does not, and says how to save them.
        self._unsaved = self.home / "unsaved"
        # The variables for commands that run in the folder.
        self.env = bounded.clean_environment()
        # What the last `setup` did to tracked files, before it was taken back.
        self.undone_setup: list[Change] = []
        self._held: tuple[str, str, Repo] | None = None
        self._is_set_up = False

    def checkout(self, base: str, tree: str) -> Repo:
        """The worktree at `base` with the files of `tree`, to be read."""
        if self._held is None or self._held[:2] != (base, tree):
            self._held = (base, tree, self._anew(base, tree))
        return self._held[2]

    def enter(self, base: str, tree: str, may_change: Callable[[str], bool] = lambda _: False) -> Repo:
        """As `checkout`, and ready for commands: with a copy of the user's environment, after the policy's `setup`.

        What `setup` does to the files is taken back, unless it `may_change` them.
        """
        checkout = self.checkout(base, tree)
        if not self._is_set_up:
            self._held = None
            self._set_up(checkout, tree, may_change)
            self._held, self._is_set_up = (base, tree, checkout), True
        return checkout

    def stage(self, base: str, tree: str) -> Repo:
        """As `enter`, but a worktree that is at `base` already keeps its environment and only gets the files."""
        if not (self._held and self._held[0] == base and self._is_set_up):
            self.enter(base, tree)
        assert self._held
        checkout = self._held[2]
        worktrees.stage(checkout, tree)
        self._held = (base, tree, checkout)
        return checkout

    def note_commit(self, commit: str) -> None:
        assert self._held
        self._held = (commit, *self._held[1:])

    def invalidate(self) -> None:
        """The next use starts afresh."""
        self._held, self._is_set_up = None, False

    def hand_over(self, base: str, tree: str) -> None:
        """Enter for a worker that writes. From here on, the files are saved before they are removed."""
        if tree == self.runner.tree_of(base):
            checkout = self.enter(base, tree)
        else:
            checkout = self._anew(base, tree)
            # Earlier work may have broken the set-up, and this worker is the one to mend it.
            with contextlib.suppress(SetupFailed):
                self._set_up(checkout, tree, lambda _: False)
        self.invalidate()
        draft = self.home / "draft"
        draft.write_bytes(os.fsencode(f"{base} {os.path.relpath(checkout.git_dir, checkout.common_dir)}"))
        draft.replace(self._unsaved)

    def save(self) -> None:
        if self._unsaved.exists() and self.folder.exists():
            base, _, git_dir = os.fsdecode(self._unsaved.read_bytes()).partition(" ")
            git_dir = os.path.join(self.runner.repo.common_dir, git_dir)
            self.keep(base, worktrees.files(worktrees.at(self.runner.repo, str(self.folder), git_dir), base))
        self._unsaved.unlink(missing_ok=True)

    def keep(self, base: str, tree: str) -> str:
        return worktrees.keep(self.runner.repo, self.ref, tree, base)

    def leave(self) -> None:
        self.invalidate()
        if self.home.exists():
            self.save()
            worktrees.remove(self.runner.repo, str(self.folder), self._branch)
            shutil.rmtree(self.home)

    def _anew(self, base: str, tree: str) -> Repo:
        self.leave()
        self.folder.parent.mkdir(parents=True)
        checkout = worktrees.add(self.runner.repo, str(self.folder), self._branch, base, tree)
        if (self.folder / ".gitmodules").exists():
            fill_submodules(self.runner.repo, tree, checkout.root, str(self.home / "scratch"))
        return checkout

    def _set_up(self, checkout: Repo, tree: str, may_change: Callable[[str], bool]) -> None:
        policy = self.runner.policy
        self.env = copy_environment(self.runner.repo, policy, checkout.root, str(self.home / "scratch"))
        try:
            for command in policy.validate.setup:
                setup.run(command, checkout.root, self.env, policy.validate.timeout, self.progress)
        finally:
            if policy.validate.setup:
                self.undone_setup = worktrees.restore(checkout, tree, may_change)
