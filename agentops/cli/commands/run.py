import sys
from collections.abc import Iterator
from typing import Any, get_args

import click
import msgspec

from agentops.cli.options import json_option
from agentops.cli.template_options import item_option, template_argument, var_option
from agentops.git.repo import Repo
from agentops.items import defaults, picker
from agentops.items.run import PreparedStep, TemplateRequest, TemplateResult, TemplateRun
from agentops.render import events, output
from agentops.render.progress import Reporter
from agentops.runtimes import programs
from agentops.runtimes.identity import current_actor
from agentops.store.event import short


@click.command("run")
@template_argument(required=False)
@item_option
@var_option
@click.option(
    "--interactive/--non-interactive",
    default=None,
    help="Open a session that you take part in, or run unattended. Default: interactive in a terminal.",
)
@click.option("--cli", "--runtime", "cli", type=click.Choice(programs.NAMES), help="The agent program to start.")
@click.option("--model", metavar="MODEL", help="The model that the agent program uses.")
@click.option("--permission-mode", metavar="MODE", help="Claude Code's permission mode, such as acceptEdits.")
@click.option(
    "--allowed-tools",
    multiple=True,
    metavar="TOOL",
    help="A tool that Claude Code may use without asking, such as 'Bash(pytest *)'. Repeatable.",
)
@click.option("--sandbox-mode", type=click.Choice(get_args(defaults.Sandbox)), help="What Codex's sandbox allows.")
@click.option("--approval-policy", type=click.Choice(get_args(defaults.Approval)), help="When Codex asks for approval.")
@click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=3600,
    metavar="SECONDS",
    help="The time limit of a non-interactive run. Default: 3600.",
)
@click.option("--no-triage", is_flag=True, help="Do not triage an item before addressing it.")
@click.option("--dry-run", is_flag=True, help="Print the settings and prompts, and start nothing.")
@json_option
def command(
    name: str | None,
    item: str | None,
    variables: dict[str, str],
    interactive: bool | None,
    allowed_tools: tuple[str, ...],
    timeout: int,
    no_triage: bool,
    dry_run: bool,
    as_json: bool,
    **settings: Any,
) -> int:
    """Start an agent program with a prompt from a template.

    With no TEMPLATE, you pick an item and a template with fzf. Exits 1 if the agent fails.

    \b
    ao run triage --item 42 --non-interactive
    ao run address --item PROJ-7 --cli codex
    """
    if interactive and as_json and not dry_run:
        raise click.UsageError("--json does not go with --interactive.")
    repo, progress = Repo.open(), Reporter()
    terminal = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    if name is None and not terminal:
        raise click.UsageError("Name a template: picking one needs a terminal.")
    name, item = picker.pick(repo, item, progress) if name is None else (name, item)
    mode: defaults.Mode | None = None
    if interactive is not None:
        mode = "interactive" if interactive else "non-interactive"
    flags = defaults.Settings(mode=mode, allowed_tools=[*allowed_tools] or None, **settings)
    terminal |= bool(dry_run and interactive)
    run = TemplateRun(repo, TemplateRequest(name, item, variables, flags, terminal, not no_triage, timeout))
    if dry_run:
        for step in run.prepared():
            output.emit(step, _described, as_json=as_json)
        return 0
    for outcome in run.outcomes(current_actor(repo), progress):
        _report(outcome, as_json=as_json)
        if outcome.reply.denied:
            output.warn(f"refused, as no --allowed-tools covers it: {'; '.join(outcome.reply.denied)}")
        if outcome.reply.error:
            output.warn(f"{outcome.reply.runtime} failed: {outcome.reply.error}")
            return 1
    return 0


def _report(outcome: TemplateResult, *, as_json: bool) -> None:
    parts = msgspec.structs.asdict(outcome)
    output.emit(msgspec.structs.asdict(parts.pop("reply")) | parts, lambda _: _done(outcome), as_json=as_json)


def _described(step: PreparedStep) -> Iterator[str]:
    yield f"template: {step.template}"
    yield from defaults.to_yaml(msgspec.to_builtins(step.settings)).split("\n")
    yield from (*step.prompt.split("\n"), "")


def _done(outcome: TemplateResult) -> Iterator[str]:
    if not outcome.recorded:
        yield from outcome.reply.text.splitlines()
        return
    for name, value in msgspec.json.decode(outcome.reply.text).items():
        for text in value if isinstance(value, list) else [value]:
            yield from events.paragraph(f"{name.replace('_', ' ')}: ", str(text or ""))
    yield f"recorded on {outcome.item}" if outcome.recorded == outcome.item else f"handoff {short(outcome.recorded)}"
