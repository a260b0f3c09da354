"""The options that say who sits on a council. Their names are the fields of `Panel`."""

import click

from agentops.cli.options import F
from agentops.judges.panel import PRESETS

_OPTIONS = (
    click.option("--count", type=int, metavar="N", help="The number of judges on the council, up to 12. Default: 2."),
    click.option("--deep", is_flag=True, help="Use three judges."),
    click.option("--mixed", is_flag=True, help="Use each installed agent program. There must be at least two."),
    click.option(
        "--preset",
        type=click.Choice(PRESETS),
        metavar="NAME",
        help=f"Use a ready-made set of perspectives, with one judge for each: {', '.join(PRESETS)}.",
    ),
    click.option(
        "--perspective",
        "perspectives",
        multiple=True,
        metavar="'NAME: FOCUS'",
        help="Add a judge that looks at one thing, such as 'cost: what it takes to run'. Repeatable.",
    ),
    click.option("--debate", is_flag=True, help="Add a second round, in which the judges see each other's answers."),
)


def panel_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        option(command)
    return command
