"""What an agent program is asked to do, and what comes back."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, Literal, TypeVar

import msgspec

from agentops.process import bounded
from agentops.runtimes.identity import INHERITED_VARIABLES

_Line = TypeVar("_Line")


class Job(msgspec.Struct, frozen=True, kw_only=True):
    """`runtime` is an agent program, or else the policy's name for `command`, which reads the prompt on stdin.

    A judge or a reader can read `folder` and `more_folders`. It writes nothing, and no hook or server runs for it.
    A worker may edit the folder. The fields from `allow` on apply to workers only.
    """

    runtime: str
    role: Literal["judge", "reader", "worker"]
    prompt: str
    folder: str
    command: tuple[str, ...] = ()
    schema: dict[str, Any] | None = None
    model: str | None = None
    timeout: float = 600
    max_cost_usd: float | None = None  # Only Claude Code knows what it spends.
    env: dict[str, str] = {}
    login_folder: str | None = None  # A project whose local settings may say how to log in.
    more_folders: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()  # Shell commands, with any further arguments. Codex runs any, inside its sandbox.
    permission_mode: str | None = None
    allowed_tools: tuple[str, ...] = ()
    sandbox_mode: str | None = None
    approval_policy: str | None = None

    @property
    def read_only(self) -> bool:
        return self.role != "worker"

    def model_options(self) -> list[str]:
        """Every agent program spells this option alike."""
        return [f"--model={self.model}"] if self.model else []

    def folder_options(self, option: str) -> list[str]:
        return [f"{option}={each}" for each in self.more_folders]

    def prompt_with_schema(self) -> str:
        """For a program that has no option for the form of its answer."""
        if not self.schema:
            return self.prompt
        schema = msgspec.json.encode(self.schema).decode()
        return f"{self.prompt}\n\nYour last message must be one JSON value and nothing else, in this schema:\n{schema}"

    def answer_in(self, message: str) -> str:
        """Models that are asked for JSON in words like to put it in a code block. Of several, none is picked."""
        blocks = re.findall(r"(?ms)^```(?:json)?\n(.*?)^```$", message) if self.schema else []
        return blocks[0] if len(blocks) == 1 else message


class Launch(msgspec.Struct, frozen=True):
    """A job, ready to start. `env` holds additions only. `context` is empty if the program makes up its own."""

    argv: list[str]
    cwd: str
    stdin: bytes = b""
    env: dict[str, str] = {}
    context: str = ""

    def environment(self) -> dict[str, str]:
        kept = {name: value for name, value in bounded.clean_environment().items() if name not in INHERITED_VARIABLES}
        return kept | self.env

    def standalone(self) -> list[str]:
        """The argv with its environment built in, for a starter that has an environment of its own, such as tmux."""
        dropped = [word for name in sorted(INHERITED_VARIABLES) for word in ("-u", name)]
        return ["env", *dropped, *(f"{name}={value}" for name, value in self.env.items()), *self.argv]


class Reply(msgspec.Struct, frozen=True, kw_only=True):
    """`error` names the cause of a failure. With a schema, `text` is JSON, and the caller still has to check its shape.

    `context` is the identity under which `ao` records what the child does. `denied` lists refused tool calls.
    `unavailable` says that the failure came in place of any answer: it is not installed, down or out of quota.
    """

    runtime: str
    context: str = ""
    text: str = ""
    error: str | None = None
    unavailable: bool = False
    model: str | None = None
    seconds: float = 0.0
    cost_usd: float | None = None
    tokens: int | None = None
    denied: list[str] = []


def json_lines(stdout: bytes, kind: type[_Line]) -> Iterator[_Line]:
    """Lines of another form are skipped."""
    for line in stdout.split(b"\n"):
        with contextlib.suppress(ValueError, RecursionError):
            yield msgspec.json.decode(line, type=kind)
