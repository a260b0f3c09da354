from collections.abc import Iterator
from typing import Any, get_args

import click
import msgspec

from agentops.cli.options import json_option
from agentops.cli.template_options import item_option, template_argument, var_option
from agentops.git.repo import Repo
from agentops.items import defaults, templates
from agentops.items import lint as linting
from agentops.items.run import TemplateRequest, TemplateRun
from agentops.render import output


@click.group("template")
def command() -> None:
    """Manage the prompts that `ao run` starts an agent with.

    Your templates are Markdown files in .agentops/templates. The starters are the built-in ones, such as triage.
    """


@command.command()
@click.argument("name", metavar="ID")
@click.option("--scope", type=click.Choice(get_args(templates.Scope)), help="What it runs on. Default: any item.")
@click.option("--description", help="One line that describes it in lists.")
@click.option("--from", "like", metavar="TEMPLATE", help="Start from a copy of this template.")
@json_option
def new(name: str, scope: str | None, description: str | None, like: str | None, as_json: bool) -> None:
    """Make a template file for you to edit.

    If ID is the name of a starter, your template is used in its place.

    \b
    ao template new reproduce --scope issue --description 'Write a failing test'
    """
    made = templates.new(Repo.open(), name, scope=scope, description=description, like=like)
    output.emit(_flat(made), lambda _: [f"template {made.id}: edit {made.source}"], as_json=as_json)


@command.command("list")
@click.option("--all", "everything", is_flag=True, help="Include templates that are marked as not active.")
@json_option
def list_(everything: bool, as_json: bool) -> None:
    """List the repository's templates and the starters."""
    library = templates.library(Repo.open())
    for reason in library.broken.values():
        output.warn(reason)
    for template in library.templates.values():
        if template.front.active or everything:
            output.emit(_flat(template), _line, as_json=as_json)


@command.command()
@template_argument(required=True)
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a template as it is written.

    \b
    ao template show triage
    """
    template = templates.library(Repo.open()).get(name)
    text = f"---\n{defaults.to_yaml(msgspec.to_builtins(template.front))}---\n{template.body}"
    output.emit(_flat(template), lambda _: text.split("\n"), as_json=as_json)


@command.command()
@click.argument("names", metavar="[TEMPLATE]...", nargs=-1)
@json_option
def lint(names: tuple[str, ...], as_json: bool) -> int:
    """Find mistakes in the templates and in .agentops/defaults.yaml.

    Exits 1 for an error, and 0 if there are only warnings.
    """
    problems = linting.lint(Repo.open(), names)
    ok = not any(problem.error for problem in problems)
    lines = [f"{each.path}: {'error' if each.error else 'warning'}: {each.text}" for each in problems]
    output.emit({"ok": ok, "problems": problems}, lambda _: lines or ["no problems"], as_json=as_json)
    return int(not ok)


@command.command()
@template_argument(required=True)
@item_option
@var_option
@json_option
def render(name: str, item: str | None, variables: dict[str, str], as_json: bool) -> None:
    """Print a template with its placeholders filled.

    \b
    ao template render triage --item 42
    """
    prompt = TemplateRun(Repo.open(), TemplateRequest(name, item, variables)).prompt()
    output.emit({"template": name, "prompt": prompt}, lambda _: prompt.split("\n"), as_json=as_json)


def _flat(template: templates.Template) -> dict[str, Any]:
    return msgspec.structs.asdict(template.front) | {
        "id": template.id,
        "source": template.source,
        "body": template.body,
    }


def _line(row: dict[str, Any]) -> Iterator[str]:
    about = row["description"] or row["name"]
    if row["source"] == templates.STARTER:
        about += " (starter)"
    if not row["active"]:
        about += " (inactive)"
    yield f"{row['id']:<16}  {row['scope']:<7}  {about.strip()}".rstrip()
