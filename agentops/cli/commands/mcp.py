import importlib.util
import os
import sys

import click

from agentops.agents.adoption import adopted_root
from agentops.agents.setup.agents import MCP_INSTALL
from agentops.cli.options import json_option
from agentops.errors import AgentOpsError


@click.command("mcp")
@click.option(
    "-C", "--folder", type=click.Path(exists=True, file_okay=False), help="Serve the repository in this folder."
)
@json_option
def command(folder: str | None, as_json: bool) -> None:
    """Run an MCP server for agents, on standard input and output.

    The tools are intent, validate, status, why, learn, search and handoff. `ao setup codex` registers the server.

    \b
    claude mcp add agentops -- ao mcp
    ao mcp -C ~/src/shop
    """
    if not importlib.util.find_spec("mcp"):
        raise AgentOpsError(f"the MCP server is an extra; {MCP_INSTALL}")
    # The tools take paths from the root, wherever the client was started.
    os.chdir(adopted_root(folder or ".") or folder or ".")
    os.execv(sys.executable, [sys.executable, "-I", "-m", "agentops.mcp"])
