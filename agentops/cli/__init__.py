"""The `ao` command."""


def main() -> None:
    import gc

    # Importing makes no garbage, and looking for some is a good part of the start-up time.
    gc.disable()
    from agentops.cli.root import run

    raise SystemExit(run())
