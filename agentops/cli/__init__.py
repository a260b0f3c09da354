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
    from agentops.process.startup import import_msgspec_alone

    import_msgspec_alone()
    from agentops.cli.root import run
    from agentops.render.output import leave

    leave(run())
