"""A scripted model on loopback, for the real `claude` and `codex` programs.

    pytest_plugins = ["tests.model_server"]   # provides the fixture `model`

    def test_worker(repo, model):
        model.install("claude")               # skips the test if the program is absent
        model.script(Write(repo.path / "new.txt", "hello"), Shell("ls"), Text("done"))
        ...
        assert "hello" in model.requests[-1].text

Each request takes the next step; after the last, the model says "done". An `HttpError` is never used up, because the
programs retry. For parallel sessions, set `model.respond` to a function from a `Request` to a step.

PYTEST_DONT_REWRITE, since tests import this before pytest loads it as a plugin.
"""

import contextlib
import json
import os
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.world import tool

_CODEX_CONFIG = """
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_MODEL_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


@dataclass
class Text:
    text: str


@dataclass
class Structured:
    value: object


@dataclass
class Shell:
    command: str


@dataclass
class Write:
    """Creates a file with the program's editing tool."""

    path: object
    text: str


@dataclass
class Tool:
    """Codex calls the tools of an MCP server in a `namespace`, such as `mcp__agentops`."""

    name: str
    arguments: dict
    namespace: str = ""


@dataclass
class HttpError:
    status: int = 400
    message: str = "scripted failure"


@dataclass
class Hang:
    """No answer until the test ends."""


@dataclass
class Request:
    runtime: str
    body: dict

    @property
    def text(self):
        """Every string that the model was sent."""
        return "\n".join(_strings(self.body))

    @property
    def tools(self):
        return [each.get("name") or each["type"] for each in self.body.get("tools", [])]

    @property
    def tool_results(self):
        """What the tool calls of this session have returned so far."""
        if self.runtime == "codex":
            return ["\n".join(_strings(item["output"])) for item in self.body["input"] if "output" in item]
        blocks = [block for each in self.body["messages"] for block in each["content"] if isinstance(block, dict)]
        return ["\n".join(_strings(block["content"])) for block in blocks if block["type"] == "tool_result"]


class ModelServer(ThreadingHTTPServer):
    def __init__(self, world):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.world = world
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.steps = []
        self.respond = self._next_step
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def script(self, *steps):
        self.steps, self.respond = list(steps), self._next_step

    def install(self, *runtimes):
        """Put the real programs on the test's PATH, and point them at this server from the throw-away HOME."""
        for runtime in runtimes:
            self.world.install(tool(runtime, "npm/node_modules/.bin"))
        # Codex sets up its sandbox only for a HOME outside the temporary folder.
        (self.world.folder / "tmp").mkdir(exist_ok=True)
        os.environ["TMPDIR"] = str(self.world.folder / "tmp")
        if "claude" in runtimes:
            os.environ.update(ANTHROPIC_BASE_URL=self.url, ANTHROPIC_API_KEY="dummy", CLAUDE_CODE_MAX_RETRIES="0")
            os.environ.update(CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1", DISABLE_AUTOUPDATER="1")
        if "codex" in runtimes:
            self.world.install(tool("node"))
            (self.world.home / ".codex").mkdir(exist_ok=True)
            (self.world.home / ".codex/config.toml").write_text(_CODEX_CONFIG % self.url)
            os.environ["SCRIPTED_MODEL_KEY"] = "dummy"

    def _next_step(self, _request):
        if not self.steps:
            return Text("done")
        return self.steps[0] if isinstance(self.steps[0], HttpError) else self.steps.pop(0)


@pytest.fixture
def model(world):
    before = set(os.environ)
    with ModelServer(world) as server:
        yield server
    for name in set(os.environ) - before:
        del os.environ[name]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        runtime = {"/v1/messages": "claude", "/v1/responses": "codex"}.get(self.path.partition("?")[0])
        if runtime is None:
            return self.send_error(404)
        request = Request(runtime, body)
        self.server.requests.append(request)
        step = self.server.respond(request)
        if isinstance(step, Hang):
            return self.server.closing.wait()
        if isinstance(step, HttpError):
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": step.message}}
            return self._send(step.status, "application/json", json.dumps(error))
        events = _claude_events(step, body["model"]) if runtime == "claude" else _codex_events(step)
        stream = "".join(f"event: {kind}\ndata: {json.dumps({'type': kind} | data)}\n\n" for kind, data in events)
        return self._send(200, "text/event-stream", stream)

    def _send(self, status, content_type, text):
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _claude_events(step, model):
    match step:
        case Structured(value):
            step = Tool("StructuredOutput", value)
        case Shell(command):
            step = Tool("Bash", {"command": command})
        case Write(path, text):
            step = Tool("Write", {"file_path": str(path), "content": text})
    if isinstance(step, Text):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}, "end_turn"
    else:
        block = {"type": "tool_use", "id": _id("toolu"), "name": step.name, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
    return [
        ("message_start", {"message": message | {"usage": {"input_tokens": 100, "output_tokens": 1}}}),
        ("content_block_start", {"index": 0, "content_block": block}),
        ("content_block_delta", {"index": 0, "delta": delta}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}}),
        ("message_stop", {}),
    ]


def _codex_events(step):
    match step:
        case Structured(value):
            step = Text(json.dumps(value))
        case Shell(command):
            step = Tool("exec_command", {"cmd": command, "login": False})
        case Write(path, text):
            added = "".join(f"+{line}\n" for line in text.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch"
            step = Tool("exec_command", {"cmd": f"apply_patch <<'PATCH'\n{patch}\nPATCH"})
    if isinstance(step, Text):
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "role": "assistant", "id": _id("msg"), "content": content}
    else:
        item = {"type": "function_call", "call_id": _id("call"), "name": step.name}
        item["arguments"] = json.dumps(step.arguments)
        item |= {"namespace": step.namespace} if step.namespace else {}
    response = {"id": _id("resp")}
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    return [
        ("response.created", {"response": response}),
        ("response.output_item.done", {"item": item}),
        ("response.completed", {"response": response | {"usage": usage}}),
    ]


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
