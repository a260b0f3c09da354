"""The `ao` command."""


def main() -> None:
    import gc
    import sys

    # Importing makes no garbage, and looking for some is a good part of the start-up time.
    gc.disable()
    # Agents call this before every tool, which leaves no time to load click.
    if len(sys.argv) == 3 and sys.argv[1] == "hook" and not sys.argv[2].startswith("-"):
        from agentops.agents.hooks import dispatch

        dispatch.main(sys.argv[2])
    opening = None
    # Prompts and editors ask for the status all day, and loading click would add a fifth to its time.
    if sys.argv[1:] in (["status"], ["status", "--json"]):
        from agentops.state import moment

        opening = moment.start_opening()
    from agentops.process import startup

    startup.import_msgspec_alone()
    startup.interrupt_on_signals()
    from agentops.render.output import exit_code_of, leave

    if opening:
        from agentops.cli import status

        leave(exit_code_of(lambda: status.show(opening, as_json="--json" in sys.argv)))
    from agentops.cli.root import run

    leave(run())
