"""What `ao run` and `ao template` both take."""

import contextlib
from collections.abc import Callable

import click

from agentops.cli.options import F
from agentops.errors import AgentOpsError
from agentops.git.repo import Repo
from agentops.items import templates


def _variables(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    split = [pair.encode(errors="replace").decode().partition("=") for pair in pairs]
    if not all(name.strip() and sign for name, sign, _ in split):
        raise click.BadParameter("write it as NAME=VALUE.")
    return {name.strip(): value for name, _, value in split}


def _complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    with contextlib.suppress(AgentOpsError):
        return [name for name in templates.library(Repo.open()).templates if name.startswith(typed)]
    return []


def template_argument(*, required: bool) -> Callable[[F], F]:
    shown = "TEMPLATE" if required else "[TEMPLATE]"
    return click.argument("name", metavar=shown, required=required, shell_complete=_complete)


def _other_spelling(ctx: click.Context, param: click.Parameter, text: str | None) -> None:
    """ops names an item by --issue, --pr or --task. Some trackers number their pull requests apart."""
    if text is not None:
        ctx.meta["item"] = f"!{text}" if param.name == "pr" and text.isdigit() else text


def item_option(command: F) -> F:
    for name in ("--issue", "--pr", "--task"):
        click.option(name, hidden=True, expose_value=False, is_eager=True, callback=_other_spelling)(command)
    return click.option(
        "--item",
        metavar="REF",
        callback=lambda ctx, _, text: text or ctx.meta.get("item"),
        help="The item that fills the template: a number, key, URL, bead id or Markdown file.",
    )(command)


var_option = click.option(
    "--var",
    "variables",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_variables,
    help="Give a value for {{NAME}} in the template. Repeatable.",
)
