"""Options and arguments that several commands share."""

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from agentops.errors import AgentOpsError
from agentops.git.repo import Repo

if TYPE_CHECKING:
    from agentops.evidence.candidates import Source

F = TypeVar("F", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def daily_first(*daily: str) -> type[click.Command]:
    """A command class whose help opens with these options: `@click.command(cls=daily_first("-m", "--json"))`."""

    class DailyFirst(click.Command):
        def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
            sections: dict[str, list[tuple[str, str]]] = {"Daily options": [], "More options": []}
            for option in self.get_params(ctx):
                if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                    is_daily = any(name in daily for name in option.opts)
                    sections["Daily options" if is_daily else "More options"].append(row)
            for title, rows in sections.items():
                with formatter.section(title):
                    formatter.write_dl(rows)

    return DailyFirst


def source_options(command: F) -> F:
    click.option("--range", "commits", metavar="A..B", help="Take the changes that merging B would make to A.")(command)
    click.option("--staged", is_flag=True, help="Take only the staged changes.")(command)
    return click.option("--base", metavar="REV", help="Take all changes since this commit.")(command)


def source(base: str | None, staged: bool, commits: str | None) -> "Source":
    from agentops.evidence.candidates import Source

    if commits is not None and (base or staged):
        raise click.UsageError("--range goes with neither --base nor --staged.")
    if commits is not None:
        return Source("range", base, commits)
    return Source("index" if staged else "work tree", base, "")


def complete_id(*types: str) -> Callable[[click.Context, click.Parameter, str], list[Any]]:
    """Shell completion of event ids, with their subjects as help."""

    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        from agentops.scrub import one_line
        from agentops.state.event_index import EventIndex, Filter

        with contextlib.suppress(AgentOpsError):
            recent = EventIndex(Repo.open()).select(Filter(types), 200)
            return [
                CompletionItem(e.id[: max(8, len(typed))], help=one_line(e.subject))
                for e in recent
                if e.id.startswith(typed)
            ]
        return []

    return complete
