import click

from scripts import command_reference


def test_the_page_is_up_to_date():
    stored = command_reference.PAGE.read_text(encoding="utf-8")

    assert stored == command_reference.page(), "to bring it up to date, run: python scripts/command_reference.py"


def test_every_command_has_help():
    assert [path for path, command in command_reference.commands() if not command.help] == []


def test_every_option_has_help():
    without_help = [
        f"{path} {option.opts[0]}"
        for path, command in command_reference.commands()
        for option in command_reference.options(command)
        if not option.help
    ]

    assert without_help == []


def test_every_command_takes_json_as_the_page_says():
    without_json = [
        path
        for path, command in command_reference.commands()
        if not isinstance(command, click.Group) and not any("--json" in each.opts for each in command.params)
    ]

    assert without_json == []
