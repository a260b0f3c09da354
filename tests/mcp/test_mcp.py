"""The MCP server, driven by the official client."""

import os
import sys

import anyio
import psutil
from mcp import Client, StdioServerParameters
from mcp.types import Implementation


def connect(repo, folder=".", **options):
    arguments = ["-I", "-m", "agentops", "mcp", "-C", str(repo.path / folder)]
    return Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)), **options)


def test_the_official_client_goes_from_intent_to_a_gated_commit(repo):
    async def story():
        async with connect(repo) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            tools = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
            assert set(tools) == {"intent", "validate", "status", "why", "learn", "search", "handoff"}
            assert {name for name, hints in tools.items() if hints.destructive_hint} == {"intent", "validate"}

            refusal = await client.call_tool("validate", {})
            assert refusal.is_error
            assert "no open intent" in refusal.content[0].text
            intent = await call("intent", title="--help me", scope=["src"], checks=["grep -q done src/a.txt"])
            assert intent["title"] == "--help me"
            assert intent["actor"]["context"].startswith("mcp:")
            repo.edit("src/a.txt", 1, "not yet")
            assert (await call("validate"))["result"] == "FAIL"
            repo.edit("src/a.txt", 1, "done")
            verdict = await call("validate")
            assert verdict["result"] == "PASS"
            repo.commit()
            repo.edit("docs/guide.md", 1, "clearer")
            assert (await call("validate", title="Explain", kind="docs"))["basis"] == ["inert"]

            assert verdict["id"] in str(await call("why", target="src/a.txt"))
            learned = await call("learn", text="Line 1 of a.txt holds the state", paths=["src/a.txt"])
            assert [hit["id"] for hit in (await call("search", query="state"))["results"]] == [learned["id"]]
            note = await call("handoff", summary="Done", next_steps=["Release it"], recipient="bob")
            assert (await call("status"))["handoff"]["id"] == note["id"]
            await call("handoff", action="close")
            assert await call("handoff", action="list") == {"results": []}

    anyio.run(story)


def test_a_caller_has_the_identity_of_its_shell_and_can_cancel(repo):
    async def story():
        async with connect(repo, mode="legacy", client_info=Implementation(name="Cursor", version="1")) as client:
            async with anyio.create_task_group() as calls:
                slow = {
                    "title": "Slow",
                    "scope": ["src"],
                    "checks": ["echo $$ > .git/p; mv .git/p .git/pid; sleep 300"],
                }
                calls.start_soon(client.call_tool, "intent", slow)
                with anyio.fail_after(60):
                    while not (repo.path / ".git/pid").exists():
                        await anyio.sleep(0.05)
                check = psutil.Process(int(repo.read(".git/pid")))
                calls.cancel_scope.cancel()
            with anyio.fail_after(60):
                while check.is_running():
                    await anyio.sleep(0.05)
            return (await client.call_tool("intent", {"action": "show"})).structured_content["actor"]

    in_shell = repo.ao("show", repo.intent(CURSOR_AGENT=1), "--json").json["actor"]
    assert anyio.run(story) == in_shell


def test_a_caller_cannot_pick_its_judge_and_names_paths_from_the_root(world):
    repo = world.adopted('[validate]\njudge = "no"')
    repo.intent()
    repo.edit("src/a.txt", 1, "new")

    async def story():
        async with connect(repo, "docs") as client:
            verdict = await client.call_tool("validate", {"judge": "yes"})
            assert verdict.structured_content["result"] == "FAIL", verdict.structured_content["reasons"]
            text = f"Run `make` before tests, with ghp_{'a1' * 20}"
            learned = await client.call_tool("learn", {"text": text, "paths": ["src/new.txt"]})
            assert "secret" in learned.structured_content["notices"][0]
            assert learned.structured_content["paths"] == ["src/new.txt"]

    anyio.run(story)
