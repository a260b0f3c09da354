import importlib.util
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

import click

from agentops import policy
from agentops.agents.setup.agents import AGENTS, MCP_INSTALL
from agentops.agents.setup.install import Installed, setup
from agentops.cli.options import json_option
from agentops.errors import AgentOpsError
from agentops.git.repo import Repo
from agentops.install import ci_recipes
from agentops.install.gate_state import gate_off
from agentops.render import output
from agentops.render.ci_recipes import words as recipe_words


@click.command("setup")
@click.argument("agent", type=click.Choice([*AGENTS, *ci_recipes.HOSTS], case_sensitive=False))
@click.option("--user", is_flag=True, help="Install into your home folder, for every repository that uses AgentOps.")
@click.option("--remove", is_flag=True, help="Remove what this command installed.")
@click.option(
    "--from",
    "source",
    metavar="SOURCE",
    help="For github and gitlab: the repository and commit that the CI job installs AgentOps from.",
)
@json_option
def command(agent: str, user: bool, remove: bool, source: str | None, as_json: bool) -> None:
    """Install the skills and hooks for a coding agent, or a CI job for GitHub or GitLab.

    It keeps everything else in the agent's settings, and any skill that you wrote or edited. Run it again to upgrade.

    \b
    ao setup claude
    ao setup codex --user
    ao setup claude --remove
    ao setup github
    """
    for_a_host = agent in ci_recipes.HOSTS
    if user and for_a_host:
        raise click.UsageError("--user goes with an agent.")
    if source and not for_a_host:
        raise click.UsageError("--from goes with github or gitlab.")
    repo = None if user else Repo.open()
    if repo:
        repo.require_work_tree()
    if repo and for_a_host:
        written = ci_recipes.write(repo.root, agent, source, remove=remove)
        output.emit(written, lambda each: recipe_words(each, remove=remove), as_json=as_json)
        return
    try:
        done = setup(agent, repo.root if repo else None, remove=remove)
    except AgentOpsError as error:
        raise AgentOpsError(f"{error}; nothing was changed") from error
    output.emit(done, lambda _: _words(done, repo, remove), as_json=as_json)


def _words(done: Installed, repo: Repo | None, remove: bool) -> Iterator[str]:
    shown = os.path.relpath if repo else str
    if remove:
        yield f"took AgentOps out of {done.agent}" if done.written or done.removed else f"{done.agent} was not set up"
    else:
        state = "is set up" if done.written or done.removed else "was up to date"
        yield f"{done.agent} {state}: skills in {shown(done.skills_folder)}, hooks in {shown(done.settings_folder)}"
    yield from (f"kept {shown(file)}, which is your own or behind a link" for file in done.kept)
    if remove:
        return
    agent = AGENTS[done.agent]
    if agent.note and (repo or agent.mcp_settings):
        yield agent.note
    if agent.mcp_settings and not importlib.util.find_spec("mcp"):
        yield f"in its sandbox {done.agent} needs the MCP server; {MCP_INSTALL}"
    off = gate_off(repo) if repo else None
    if off and off.fix == "ao init":
        yield "next: ao init"
    elif repo and done.written:
        yield f"next: {_commit_command(done, repo)}"


def _commit_command(done: Installed, repo: Repo) -> str:
    added = []
    for file in done.written:
        top, below, *_ = Path(file).relative_to(repo.root).parts
        # Most of .github is not the agent's.
        added.append(os.path.relpath(Path(repo.root, top, below) if top == ".github" else Path(repo.root, top)))
    names = shlex.join(dict.fromkeys(added))
    # Set-up files are free only in the commit that adds the policy.
    if policy.at(repo, repo.head()):
        return f"git add {names} && ao waive --staged -m 'Set up {done.agent}' && git commit"
    return f"git add {os.path.relpath(os.path.join(repo.root, policy.POLICY_FILE))} {names} && git commit"
