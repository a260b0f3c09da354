import click

from agentops.agents.hooks import dispatch
from agentops.cli.options import json_option


@click.command("hook")
@click.argument("event")
@json_option
def command(event: str, as_json: bool) -> None:
    """Answer a hook of a coding agent.

    You do not run this yourself: `ao setup` has the agent call it. It reads the agent's JSON on standard input, and
    prints JSON or nothing. EVENT is the agent's own name for the hook, such as
    SessionStart, SubagentStart, UserPromptSubmit, PreToolUse, PostToolUse, Stop, PreCompact or SessionEnd.

    AGENTOPS_HOOKS_DISABLED=1 turns all hooks off. AGENTOPS_HOOKS_OFF turns off those that it lists: briefing, prompt,
    guard, gate, scope, learnings, checks, reminder, snapshot, forge.

    \b
    ao hook SessionStart < /dev/null
    echo '{"tool_name": "Bash", "tool_input": {"command": "git commit -n"}}' | ao hook PreToolUse
    """
    dispatch.main(event)
