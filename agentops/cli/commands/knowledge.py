from collections.abc import Sequence

import click

from agentops.cli.options import complete_id, json_option
from agentops.events.intent import Intent
from agentops.events.learning import Learning
from agentops.git.repo import Repo
from agentops.knowledge import pool, signals
from agentops.knowledge.forge import forge
from agentops.knowledge.health import health
from agentops.knowledge.retro import retro
from agentops.render import events, knowledge, output
from agentops.runtimes.identity import current_actor, current_person
from agentops.state.event_index import EventIndex
from agentops.store.event import short
from agentops.wording import plural


@click.group("knowledge")
def command() -> None:
    """Propose, accept, rate and measure learnings.

    \b
    ao knowledge retro
    ao knowledge pool list
    ao knowledge health
    """


@command.command("forge")
@click.argument("transcripts", metavar="TRANSCRIPT...", nargs=-1, required=True, type=click.Path(dir_okay=False))
@json_option
def forge_command(transcripts: tuple[str, ...], as_json: bool) -> None:
    """Propose learnings from Claude Code or Codex transcripts.

    It looks for a command that failed and then worked, a user's correction, and a stated decision.
    Proposals stay in this clone until they are accepted.

    \b
    ao knowledge forge ~/.claude/projects/-home-ann-shop/*.jsonl
    """
    _list(forge(Repo.open(), *transcripts), "no new proposals", as_json)


@command.command("retro")
@click.argument("intent", required=False, shell_complete=complete_id(Intent.type))
@json_option
def retro_command(intent: str | None, as_json: bool) -> None:
    """Propose learnings from earlier verdicts.

    It looks for a FAIL that became a PASS, and for findings that recur. Without INTENT, it looks at all recent work.

    \b
    ao knowledge retro 3fa9c1e2
    """
    repo = Repo.open()
    _list(retro(repo, EventIndex(repo).find(intent, Intent).id if intent else None), "no new proposals", as_json)


@command.group("pool", invoke_without_command=True)
@json_option
@click.pass_context
def pool_group(context: click.Context, as_json: bool) -> None:
    """List, accept or reject proposed learnings.

    Proposals wait in this clone, and reach the ledger only when you accept them.

    \b
    ao knowledge pool list
    ao knowledge pool accept 7c1d02ab
    """
    if context.invoked_subcommand is None:
        context.invoke(list_command, as_json=as_json)
    elif as_json:
        raise click.UsageError(f"Put --json after {context.invoked_subcommand}.")


@pool_group.command("list")
@json_option
def list_command(as_json: bool) -> None:
    """List the proposals that are waiting, oldest first."""
    _list(pool.pending(Repo.open()), "no proposals are waiting", as_json)


@pool_group.command("accept")
@click.argument("prefixes", metavar="ID...", nargs=-1, required=True)
@click.option("--text", help="Record it in these words instead.")
@json_option
def accept_command(prefixes: tuple[str, ...], text: str | None, as_json: bool) -> None:
    """Record proposals as learnings.

    Read each one first, because the ledger is shared and permanent.

    \b
    ao knowledge pool accept 7c1d02ab --text 'Run make proto before pytest'
    """
    repo = Repo.open()
    for learned in pool.accept(repo, current_actor(repo), prefixes, text):
        output.emit(learned, knowledge.learned, as_json=as_json)


@pool_group.command("reject")
@click.argument("prefixes", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Reject all that are waiting.")
@json_option
def reject_command(prefixes: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Drop proposals. They will not be proposed here again.

    \b
    ao knowledge pool reject 7c1d02ab 90e4f3c5
    ao knowledge pool reject --all
    """
    if bool(prefixes) == everything:
        raise click.UsageError("Give either ids or --all.")
    repo = Repo.open()
    for proposal in pool.reject(repo, prefixes or [each.id for each in pool.pending(repo)]):
        output.emit(proposal, lambda each: [f"rejected {short(each.id)}"], as_json=as_json)


@command.command("cite")
@click.argument("prefixes", metavar="LEARNING...", nargs=-1, required=True, shell_complete=complete_id(Learning.type))
@click.option(
    "--intent",
    metavar="ID",
    shell_complete=complete_id(Intent.type),
    help="The intent whose work used them. Default: the current intent.",
)
@json_option
def cite_command(prefixes: tuple[str, ...], intent: str | None, as_json: bool) -> None:
    """Record that the work on an intent used learnings.

    A cited learning ranks higher if the work passes. Those that `ao inject` showed are cited automatically.

    \b
    ao knowledge cite 75c101cd
    """
    repo = Repo.open()
    event = signals.cite(repo, current_actor(repo), prefixes, intent)
    said = f"cited {plural(len(event.body.learnings), 'learning')} for intent {short(event.body.intent)}"
    output.emit(events.flat(event), lambda _: [said], as_json=as_json)


@command.command("feedback")
@click.argument("prefix", metavar="LEARNING", shell_complete=complete_id(Learning.type))
@click.option("--helpful", is_flag=True, help="The learning helped.")
@click.option("--harmful", is_flag=True, help="The learning misled you.")
@click.option("-m", "--reason", default="", help="How it helped or misled.")
@json_option
def feedback_command(prefix: str, helpful: bool, harmful: bool, reason: str, as_json: bool) -> None:
    """Say whether a learning helped, which changes its rank.

    Only a person can do this, and only each person's latest answer counts.

    \b
    ao knowledge feedback 75c101cd --harmful -m 'The limiter no longer counts retries'
    """
    if helpful == harmful:
        raise click.UsageError("Give either --helpful or --harmful.")
    repo = Repo.open()
    event = signals.give_feedback(repo, current_person(repo, "give feedback"), prefix, helpful=helpful, reason=reason)
    output.emit(events.flat(event), lambda _: [event.subject], as_json=as_json)


@command.command("health")
@json_option
def health_command(as_json: bool) -> None:
    """Show which learnings are used, stale, repeated or in conflict."""
    output.emit(health(Repo.open()), knowledge.health, as_json=as_json)


def _list(proposals: Sequence[pool.ProposedLearning], if_none: str, as_json: bool) -> None:
    for proposal in proposals:
        output.emit(proposal, knowledge.proposal, as_json=as_json)
    if not as_json:
        ending = "next: ao knowledge pool accept ID, or reject ID" if proposals else if_none
        output.emit(ending, lambda line: [line], as_json=False)
