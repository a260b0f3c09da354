"""Runs a template with an agent program."""

import os
import shlex
from collections.abc import Iterator, Mapping

import msgspec

from agentops.errors import AgentOpsError
from agentops.git.repo import Repo
from agentops.items import answers, defaults, items, lint, prompts, templates
from agentops.items.defaults import Settings
from agentops.items.templates import Template
from agentops.items.trackers import TOKEN_VARIABLES
from agentops.items.trackers.base import Issue
from agentops.process import plain
from agentops.process.progress import Progress
from agentops.runtimes import headless, programs
from agentops.runtimes.job import Job, Reply
from agentops.state.items import Items
from agentops.store.event import Actor

# None of these runs a command of the agent's choosing, as `ao intent new --check` would.
_ALLOWED = ("ao status", "ao search", "ao why", "ao learn", "ao item show", "ao item set", "ao handoff")
_OPS_NAMES = {
    "triage-issue": "triage",
    "triage-task": "triage",
    "address-issue": "address",
    "address-task": "address",
    "review-pr": "review",
}
_READ_ONLY = Settings(permission_mode="dontAsk", allowed_tools=[], sandbox_mode="read-only")


class TemplateRequest(msgspec.Struct, frozen=True):
    """`terminal` says whether there is one for an interactive session."""

    template: str
    item: str | None = None
    variables: Mapping[str, str] = {}
    flags: Settings = Settings()
    terminal: bool = False
    triage: bool = True
    timeout: float = 3600


class PreparedStep(msgspec.Struct, frozen=True):
    template: str
    item: str | None
    settings: Settings
    prompt: str


class TemplateResult(msgspec.Struct, frozen=True):
    """`recorded` is the id of the item or handoff that took the answer."""

    template: str
    item: str | None
    mode: str
    reply: Reply
    recorded: str | None = None


class TemplateRun:
    """Making one reads the tracker and the templates, and writes nothing."""

    def __init__(self, repo: Repo, request: TemplateRequest) -> None:
        repo.require_work_tree()
        self._repo, self._request = repo, request
        self._team, self._library = defaults.load(repo), templates.library(repo)
        self._issue: Issue | None = items.look_up(repo, request.item) if request.item else None
        self._template = self._find(request.template)

    def prompt(self) -> str:
        return self._render(self._template)

    def prepared(self) -> list[PreparedStep]:
        """What would run, in order."""
        return [self._prepare(template) for template in self._steps()]

    def outcomes(self, actor: Actor, progress: Progress) -> Iterator[TemplateResult]:
        """A step that fails is the last."""
        steps = self._steps()
        for step in self.prepared():
            programs.require(step.settings.cli or "")
        if self._issue:
            items.track(self._repo, actor, self._issue)
        for template in steps:
            # Prepared again, so that the prompt has what the triage found.
            outcome = self._start(template, self._prepare(template), actor, progress)
            yield outcome
            if outcome.reply.error:
                return

    def _find(self, name: str) -> Template:
        if name not in self._library.templates:
            name = _OPS_NAMES.get(name, name)
        meant = self._team.commands.get(f"{name}_{self._issue.kind}") if self._issue else None
        return self._library.get(meant or name)

    def _subject(self) -> prompts.Subject | None:
        return prompts.Subject(self._issue, items.as_item(Items(self._repo), self._issue)) if self._issue else None

    def _steps(self) -> list[Template]:
        addresses = {name for key, name in self._team.commands.items() if key.startswith("address_")}
        wanted = self._request.triage and (self._template.front.needs_triage or self._template.id in addresses)
        subject = self._subject() if wanted else None
        if subject and subject.item.status == "new" and not (subject.item.summary or subject.item.notes):
            triage = self._find("triage")
            if triage != self._template:
                return [triage, self._template]
        return [self._template]

    def _render(self, template: Template) -> str:
        return prompts.render(self._repo, template, self._subject(), self._request.variables)

    def _prepare(self, template: Template) -> PreparedStep:
        key, records = self._issue.ref.key if self._issue else None, template.front.records
        if not template.front.active:
            raise AgentOpsError(f"the template {template.id} is not active; see {template.source}")
        if records == "item" and not key:
            raise AgentOpsError(f"the template {template.id} is about an item; give --item REF")
        settings, prompt = self._settings(template), self._render(template)
        if records:
            prompt += "\n\n" + answers.instruction(records, key, interactive=settings.mode == "interactive")
        return PreparedStep(template.id, key, settings, prompt)

    def _settings(self, template: Template) -> Settings:
        """A flag beats the template, which beats the team's defaults."""
        flags, terminal = self._request.flags, self._request.terminal
        if flags.mode == "interactive" and not terminal:
            raise AgentOpsError("an interactive session needs a terminal; give --non-interactive")
        built_in = Settings(cli=programs.default(self._repo.env) or "claude", mode="interactive")
        chosen = flags.over(template.front).over(self._team).over(built_in)
        preparing = template is not self._template and template.front.records
        if preparing or not terminal:
            chosen = msgspec.structs.replace(chosen, mode="non-interactive")
        if template.front.records and chosen.mode == "non-interactive":
            # What the team's defaults allow is meant for making changes, and so are the flags of a later step.
            limits = _READ_ONLY if preparing else flags.over(template.front).over(_READ_ONLY)
            chosen = msgspec.structs.replace(limits.over(chosen), mode=chosen.mode)
        for value in (chosen.model, chosen.permission_mode, *(chosen.allowed_tools or ())):
            if value and not value.isprintable():
                raise AgentOpsError(f"the setting {value!a} holds characters that are not text")
        self._require_allowed(template, chosen)
        return chosen

    def _require_allowed(self, template: Template, chosen: Settings) -> None:
        given = self._request.flags.grants()
        if chosen.mode == "non-interactive":
            # What such a run has anyway. One that may edit takes the place of a session only if the user says so.
            given.append("never")
            if not template.front.records:
                given += ["acceptEdits", "workspace-write"]
            if template.front.records or not self._request.terminal:
                given.append("non-interactive")
        if asked := [grant for grant in defaults.not_allowed(self._repo, chosen) if grant not in given]:
            remedy = " && ".join(f"git config --add {defaults.ALLOW_KEY} {shlex.quote(grant)}" for grant in asked)
            raise AgentOpsError(
                f"the repository's files ask for {', '.join(asked)} in {template.id}; "
                f"to allow that, give it on the command line, or run: {remedy}"
            )

    def _start(self, template: Template, step: PreparedStep, actor: Actor, progress: Progress) -> TemplateResult:
        settings, interactive = step.settings, step.settings.mode == "interactive"
        records = None if interactive else template.front.records
        job = Job(
            runtime=settings.cli or "",
            role="reader" if _only_reads(settings) else "worker",
            prompt=step.prompt,
            folder=self._repo.root,
            schema=answers.schema(records) if records else None,
            model=settings.model,
            timeout=self._request.timeout,
            # Its answer goes into the ledger, and the prompt has all that it needs from the tracker.
            env={name: "" for name in TOKEN_VARIABLES if records and name in os.environ},
            allow=() if interactive or records else _ALLOWED,
            permission_mode=settings.permission_mode,
            allowed_tools=tuple(settings.allowed_tools or ()),
            sandbox_mode=settings.sandbox_mode,
            approval_policy=settings.approval_policy,
        )
        about = f" on {step.item}" if step.item else ""
        label = f"{template.id}{about} with {job.runtime}"
        tools = f", allowed: {', '.join(job.allowed_tools)}" if job.allowed_tools else ""
        progress.note(f"running {label}, {settings.mode}{tools}")
        # A triage that nobody asked for only fills what is empty.
        replaceable = Items(self._repo).fields(step.item) if step.item and template is self._template else {}
        reply = _session(job) if interactive else headless.run(job, lambda seconds: progress.waiting(label, seconds))
        recorded = None
        if records and not reply.error:
            agent = msgspec.structs.replace(actor, context=reply.context, agent=job.runtime)
            try:
                recorded = answers.record(self._repo, agent, records, step.item, reply.text, replaceable)
            except AgentOpsError as error:
                reply = msgspec.structs.replace(reply, error=str(error))
        progress.note(f"{template.id} {'failed' if reply.error else 'finished'}")
        if lint.writes_sidecar(template):
            progress.note("to take in what it wrote to .ops/items, run: ao import .ops")
        return TemplateResult(template.id, step.item, settings.mode or "", reply, recorded)


def _only_reads(settings: Settings) -> bool:
    if settings.mode == "interactive":
        return False
    if settings.cli == "claude":
        return settings.permission_mode in ("dontAsk", "plan") and not settings.allowed_tools
    return settings.sandbox_mode == "read-only"


def _session(job: Job) -> Reply:
    launch = headless.interactive(job)
    code = plain.on_terminal(launch.argv, cwd=launch.cwd, env=launch.environment()).returncode
    return Reply(runtime=job.runtime, context=launch.context, error=f"it exited with code {code}" if code else None)
