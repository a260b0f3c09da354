"""Commits judged work through the repository's hooks, with a message that its rules accept."""

import contextlib
import os
import re
import textwrap
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from agentops import schemas
from agentops.errors import AgentOpsError
from agentops.events.intent import Intent
from agentops.evidence import checks
from agentops.git import history, worktrees
from agentops.git.repo import Repo
from agentops.intents.kinds import kind_from_title
from agentops.runs import prompts, workers
from agentops.runs.runner import StepResult
from agentops.runs.task_worktree import TaskWorktree
from agentops.scrub import one_line, printable, scrub
from agentops.store.event import Event, short

_SUBJECT_CHARACTERS = 200
_WIDTH = 72
_REWORDINGS = 2
_RECENT_COMMITS = 20
_COMMITLINT_FILE = re.compile(r"\.commitlintrc(\.\w+)?|commitlint\.config\.\w+")


class _Message(msgspec.Struct):
    subject: str
    body: str = ""


def commit(worktree: TaskWorktree, tree: str, intent: Event[Intent], verdict: str) -> StepResult:
    """Commit exactly `tree` on the tip of the run's branch."""
    return _Commit(worktree, tree, intent, verdict).make()


def conventional(intent: Intent) -> str:
    """The title as a Conventional Commits message. What does not fit the subject goes into the body."""
    title = " ".join(intent.title.split())
    if kind_from_title(title):
        prefix, _, words = title.partition(":")
        prefix = prefix.lower()
    else:
        words = re.sub(r"^((\w+ ){0,2}\d[\d.]*[:.)] +)+", "", title)
        fixes = re.match(r"(?i)fix\b", words)
        prefix = ("fix" if fixes else "feat") if intent.kind == "change" else intent.kind
    first, space, rest = words.strip().partition(" ")
    whole = f"{prefix}: {first.lower()}{space}{rest}".rstrip(". ")
    if len(whole) <= _WIDTH:
        return whole
    subject = whole[: _WIDTH + 1].rpartition(" ")[0]
    subject = subject if len(subject) > len(prefix) + 1 else whole[:_WIDTH]
    return f"{subject.rstrip('.,:; ')}\n\n{textwrap.fill(title, _WIDTH)}"


class _Commit:
    def __init__(self, worktree: TaskWorktree, tree: str, intent: Event[Intent], verdict: str) -> None:
        self._worktree = worktree
        self._runner = worktree.runner
        self._base = worktree.runner.tip()
        self._tree = tree
        self._intent = intent
        self._verdict = verdict
        self._refusal = ""
        self._cost = StepResult()

    def make(self) -> StepResult:
        for message in self._messages():
            made, is_about_the_message = self._attempt(message)
            if made:
                return replace(self._cost, commit=made, event=self._verdict, detail=made[:8])
            if not is_about_the_message:
                break
        return replace(self._cost, outcome="error", detail="git refused the commit", output=self._refusal)

    def _messages(self) -> Iterator[str]:
        """The title, then its conventional form, and then what a worker makes of the hook's complaint."""
        plain = one_line(self._intent.body.title, _SUBJECT_CHARACTERS)
        forms = [plain, conventional(self._intent.body)]
        if _uses_conventional_commits(self._runner.repo, self._base):
            forms.reverse()
        yield from dict.fromkeys(forms)
        refused = forms[-1]
        for attempt in range(_REWORDINGS):
            recent = _recent_subjects(self._runner.repo, self._base)
            prompt = prompts.commit_message(self._intent.body, refused, self._refusal, recent)
            request = workers.WorkerRequest("commit", prompt, attempt, schema=schemas.strict(_Message))
            reply = workers.ask_to_read(self._worktree, request, self._base)
            if reply.cost_usd:
                self._cost = StepResult(cost_usd=(self._cost.cost_usd or 0) + reply.cost_usd)
            try:
                worded = msgspec.json.decode(reply.text, type=_Message)
            except msgspec.DecodeError:
                return
            refused = scrub(f"{one_line(worded.subject, _SUBJECT_CHARACTERS)}\n\n{printable(worded.body)}").strip()
            yield refused

    def _attempt(self, message: str) -> tuple[str | None, bool]:
        """The commit, or else whether it was the message that a hook refused."""
        worktree, runner = self._worktree, self._runner
        checkout = worktree.stage(self._base, self._tree)
        message_file = os.path.join(checkout.git_dir, "COMMIT_EDITMSG")
        with contextlib.suppress(FileNotFoundError):
            os.remove(message_file)
        ending = worktrees.commit(
            runner.repo,
            checkout,
            f"{message}\n\nIntent: {self._intent.id}\nVerdict: {self._verdict}\nRun: {runner.run.id}\n",
            worktree.env,
            runner.policy.validate.timeout,
            lambda seconds: worktree.progress.waiting("git commit", seconds),
        )
        if ending.exit_code != 0:
            output = "it timed out" if ending.timed_out else checks.tail(ending.stdout, checkout.root)[-600:]
            self._refusal = output or "a hook failed and printed nothing"
            # Git writes that file only once pre-commit has passed, and exits with 128 for a fault of its own.
            return None, ending.exit_code == 1 and os.path.exists(message_file)
        made = checkout.commit("HEAD")
        if worktrees.tree_of(checkout, made) != self._tree or history.parents(checkout, made) != [self._base]:
            worktree.invalidate()
            judged = f"PASS {short(self._verdict)}"
            raise AgentOpsError(f"a hook changed what {judged} judged; add it to the policy's `prepare`")
        worktree.note_commit(made)
        return made, False


def _uses_conventional_commits(repo: Repo, commit: str) -> bool:
    """The rule may be enforced only in CI, where it is too late to try another message."""
    if any(map(_COMMITLINT_FILE.fullmatch, worktrees.names_at_root(repo, commit))):
        return True
    subjects = _recent_subjects(repo, commit)
    return len(subjects) >= 3 and sum(bool(kind_from_title(each)) for each in subjects) >= 0.6 * len(subjects)


def _recent_subjects(repo: Repo, commit: str) -> list[str]:
    options = ("--no-merges", "--no-show-signature", "--format=%s", f"--max-count={_RECENT_COMMITS}")
    return repo.run("log", *options, commit, "--").decode(errors="replace").splitlines()
