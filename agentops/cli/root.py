"""Finds the command. Each is a module in `commands`, and only the one that runs is imported."""

import gc
import importlib
import os
import sys

import click

from agentops import __version__
from agentops.cli import originals
from agentops.errors import AgentOpsError
from agentops.render import output

DAILY = ("status", "intent", "validate", "why", "learn")
GROUPS = {
    "Set up": ("init", "setup", "doctor", "demo", "completion"),
    "Check and review": ("check", "review", "council", "waive", "revoke", "gate"),
    "Look back": ("log", "show", "audit", "verify"),
    "Find learnings": ("search", "inject", "knowledge"),
    "Run hands-free": ("rpi", "crank", "goals", "evolve"),
    "Track work": ("item", "handoff", "template", "run"),
    "Keep the ledger": ("sync", "rebuild", "import", "export"),
    "Serve agents": ("hook", "mcp"),
}


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(os.path.join(os.path.dirname(__file__), "commands"))
        return sorted(name.removesuffix(".py") for name in files if name.endswith(".py") and name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        found = _load(cmd_name)
        gc.freeze()
        gc.enable()
        return found

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        known = self.list_commands(ctx)
        if name not in known and not name.startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            nearest = get_close_matches(name, known, n=1)
            hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
            ctx.fail(f"No such command {name!r}.{hint}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # Click would exit with 1, which here means FAIL.
            return output.READER_LEFT

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The commands come before the options, and all fits on one screen."""
        self._describe("Daily commands", DAILY, formatter)
        if ctx.meta.get("help_all"):
            for title, names in GROUPS.items():
                self._describe(title, names, formatter)
        else:
            with formatter.section("More commands"):
                formatter.write_dl([(title, ", ".join(names)) for title, names in GROUPS.items()])
        click.Command.format_options(self, ctx, formatter)

    def _describe(self, title: str, names: tuple[str, ...], formatter: click.HelpFormatter) -> None:
        with formatter.section(title):
            formatter.write_dl([(f"{name:<10}", _load(name).get_short_help_str(120)) for name in names])


def _load(name: str) -> click.Command:
    command: click.Command = importlib.import_module(f"agentops.cli.commands.{name}").command
    return command


def _help_all(ctx: click.Context, option: click.Parameter, asked: bool) -> None:
    if asked and not ctx.resilient_parsing:
        ctx.meta["help_all"] = True
        click.echo(ctx.get_help())
        ctx.exit()


@click.group(
    cls=_Root,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="New here? Run ao demo to see the whole loop, then ao init. Every command takes --json. "
    "Exit codes: 0 success or PASS, 1 FAIL or blocked, 2 cannot do it, 3 NOT_PROVEN.",
)
@click.version_option(__version__, message="agentops %(version)s", help="Print the version.")
@click.option("--help-all", is_flag=True, expose_value=False, callback=_help_all, help="Describe every command.")
def ao() -> None:
    """Check changes against your tests, record each verdict in git, and have git refuse changes with no PASS."""


def run() -> int:
    return output.exit_code_of(_dispatch)


def _dispatch() -> int:
    arguments = originals.translated(sys.argv[1:])
    try:
        return int(ao.main(arguments, prog_name="ao", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return error.exit_code
    except click.UsageError as error:
        if ours := originals.answer(arguments):
            raise AgentOpsError(ours) from error
        command = error.ctx.command_path if error.ctx else "ao"
        raise AgentOpsError(f"{error.format_message()} See: {command} --help") from error
    except click.Abort as error:
        raise KeyboardInterrupt from error
