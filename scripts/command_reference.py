"""Writes the list of commands in docs/reference/commands.md from the program's own help.

It reads click's objects and none of click's formatted text, which varies with the terminal and the release.
"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from agentops.cli import root

PAGE = Path(__file__).resolve().parent.parent / "docs/reference/commands.md"
MARKER = "<!-- The rest is generated from the help in agentops/cli by: python scripts/command_reference.py -->\n"

_WIDTH = 120
# A larger maximum only keeps a number from overflowing, and is not worth telling.
_LARGEST_LIMIT = 100_000
# Click keeps the lines of a paragraph that starts like this, so the help uses it for examples.
_VERBATIM = "\b\n"
_CODE_OR_MARKUP = re.compile(r"`[^`]+`|(?<![\w-])--[a-z][a-z-]*|(?<![\w-])-[a-z]\b|\{\{\w+\}\}|\[\w+\]|[*<]")


def page() -> str:
    """The introduction as it stands, followed by the present commands."""
    introduction = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    blocks = [*_index(), *(block for path, command in commands() for block in _section(path, command))]
    return introduction + MARKER + "\n" + "\n\n".join(blocks) + "\n"


def commands(path: str = "ao", command: click.Command = root.ao) -> Iterator[tuple[str, click.Command]]:
    """A command as it is typed, and then all those below it."""
    yield path, command
    for name, subcommand in _subcommands(command).items():
        yield from commands(f"{path} {name}", subcommand)


def options(command: click.Command) -> list[click.Option]:
    return [each for each in command.params if isinstance(each, click.Option) and not each.hidden]


def _subcommands(command: click.Command) -> dict[str, click.Command]:
    if not isinstance(command, click.Group):
        return {}
    context = click.Context(command)
    found = {name: command.get_command(context, name) for name in command.list_commands(context)}
    return {name: each for name, each in found.items() if each and not each.hidden}


def _index() -> Iterator[str]:
    top = _subcommands(root.ao)
    yield "## Index"
    for title, names in {"Daily commands": root.DAILY, **root.GROUPS}.items():
        yield _command_table(title, {f"ao {name}": top[name] for name in names})


def _section(path: str, command: click.Command) -> Iterator[str]:
    yield f"{'###' if path.count(' ') > 1 else '##'} {path}"
    yield f"```\n{_usage(path, command)}\n```"
    paragraphs = _paragraphs(command)
    for paragraph in paragraphs:
        if not paragraph.startswith(_VERBATIM):
            yield textwrap.fill(_markdown(paragraph), _WIDTH, break_long_words=False, break_on_hyphens=False)
    if rows := [_option_row(each) for each in options(command) if "--json" not in each.opts]:
        yield _table("Option", "Meaning", rows)
    if command is not root.ao and (below := _subcommands(command)):
        yield _command_table("Subcommand", {f"{path} {name}": each for name, each in below.items()})
    for paragraph in paragraphs:
        if paragraph.startswith(_VERBATIM):
            yield f"For example:\n\n```\n{paragraph.removeprefix(_VERBATIM)}\n```"


def _paragraphs(command: click.Command) -> list[str]:
    return inspect.cleandoc(command.help or "").split("\n\n")


def _usage(path: str, command: click.Command) -> str:
    if isinstance(command, click.Group):
        return f"{path} COMMAND"
    required = [f"{each.opts[0]} {_value(each)}" for each in options(command) if each.required]
    arguments = [_argument(each) for each in command.params if isinstance(each, click.Argument)]
    return " ".join(filter(None, [path, *arguments, *required]))


def _argument(argument: click.Argument) -> str:
    if argument.metavar is not None:
        return argument.metavar
    if isinstance(argument.type, click.Choice):
        return "|".join(argument.type.choices)
    name = argument.opts[0].upper()
    if not argument.required:
        name = f"[{name}]"
    return f"{name}..." if argument.nargs < 0 else name


def _value(option: click.Option) -> str:
    if option.metavar:
        return option.metavar
    if isinstance(option.type, click.Path):
        return "PATH"
    return option.opts[-1].rpartition("-")[2].upper()


def _option_row(option: click.Option) -> tuple[str, str]:
    names = [*option.opts, *option.secondary_opts]
    if not option.is_flag:
        names[-1] += f" {_value(option)}"
    meaning, *default = re.split(r" (?=Default: )", _markdown(option.help or ""))
    return ", ".join(f"`{name}`" for name in names), " ".join([meaning, *_allowed_values(option), *default])


def _allowed_values(option: click.Option) -> Iterator[str]:
    # Like click, leave the choices to the help where the option has a name for its value.
    if isinstance(option.type, click.Choice) and not option.metavar:
        yield f"One of: {', '.join(f'`{each}`' for each in option.type.choices)}."
    if isinstance(option.type, click.IntRange) and option.type.max and option.type.max <= _LARGEST_LIMIT:
        yield f"From {option.type.min} to {option.type.max:,}."


def _command_table(title: str, listed: dict[str, click.Command]) -> str:
    rows = [
        (f"[{path}](#{path.replace(' ', '-')})", _markdown(_paragraphs(command)[0])) for path, command in listed.items()
    ]
    return _table(title, "What it does", rows)


def _table(left: str, right: str, rows: list[tuple[str, str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([f"| {left} | {right} |", "|---|---|", *lines])


def _markdown(text: str) -> str:
    """One line, with options as code, and with nothing that Markdown would take for markup."""

    def quoted(found: re.Match[str]) -> str:
        if found[0].startswith("`"):
            return found[0]
        return f"\\{found[0]}" if len(found[0]) == 1 else f"`{found[0]}`"

    return _CODE_OR_MARKUP.sub(quoted, " ".join(text.split()))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
