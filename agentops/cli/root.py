"""Finds the command. Each is a module in `commands`, and only the one that runs is imported."""

import gc
import importlib
import os
import signal

import click

from agentops import __version__
from agentops.errors import AgentOpsError
from agentops.render import output

_SECTIONS = {
    "Start here": ("init", "intent", "validate", "status", "why"),
    "Judge": ("check", "review", "council", "waive", "revoke", "gate"),
    "Learn": ("learn", "search", "inject", "knowledge"),
    "Look back": ("log", "show", "audit", "verify"),
    "Hands-free": ("rpi", "crank", "goals", "evolve"),
    "Work items": ("item", "handoff", "template", "run"),
    "Agents": ("setup", "hook", "mcp"),
    "Upkeep": ("sync", "doctor", "rebuild", "import", "export"),
}


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(os.path.join(os.path.dirname(__file__), "commands"))
        return sorted(name.removesuffix(".py") for name in files if name.endswith(".py") and name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        found: click.Command = importlib.import_module(f"agentops.cli.commands.{cmd_name}").command
        gc.freeze()
        gc.enable()
        return found

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in (known := self.list_commands(ctx)) and args[0][:1] != "-" and not ctx.resilient_parsing:
            from difflib import get_close_matches

            nearest = "".join(f" Did you mean {name!r}?" for name in get_close_matches(args[0], known, n=1))
            ctx.fail(f"No such command {args[0]!r}.{nearest}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        known = self.list_commands(ctx)
        others = [name for name in known if not any(name in names for names in _SECTIONS.values())]
        for title, names in (*_SECTIONS.items(), ("More", others)):
            commands = [(name, found) for name in names if (found := self.get_command(ctx, name))]
            with formatter.section(title):
                formatter.write_dl([(f"{name:<10}", command.get_short_help_str(66)) for name, command in commands])


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="agentops %(version)s")
def ao() -> None:
    """Record what agents were asked to do, who judged it and what was learned. Git refuses the rest.

    \b
    Exit codes: 0 success or PASS, 1 FAIL or blocked, 2 cannot do it, 3 NOT_PROVEN.
    Every command takes --json. To see the whole loop, run: ao demo
    """


def run() -> int:
    # As exceptions, these end the children and remove the throw-away checkouts, as Ctrl-C does.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:
            signal.signal(ending, signal.default_int_handler)
    return output.exit_code_of(_dispatch)


def _dispatch() -> int:
    try:
        return int(ao.main(prog_name="ao", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return error.exit_code
    except click.UsageError as error:
        raise AgentOpsError(
            f"{error.format_message()} See: {error.ctx.command_path if error.ctx else 'ao'} --help"
        ) from error
    except click.Abort as error:
        raise KeyboardInterrupt from error
