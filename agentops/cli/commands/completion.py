import click
from click.shell_completion import get_completion_class

from agentops.cli.options import json_option
from agentops.render import output


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@json_option
@click.pass_context
def command(ctx: click.Context, shell: str, as_json: bool) -> None:
    """Print the script that completes commands and ids in a shell.

    \b
    eval "$(ao completion bash)"
    ao completion fish > ~/.config/fish/completions/ao.fish
    """
    completion = get_completion_class(shell)
    assert completion
    script = completion(ctx.find_root().command, {}, "ao", "_AO_COMPLETE").source()
    output.emit({"script": script}, lambda _: script.split("\n"), as_json=as_json)
