"""Real repositories, driven as a user drives them."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agentops.git.repo import Repo

PROJECT = Path(__file__).resolve().parent.parent
DATA = PROJECT.parent / "shared" / "data"
TOOLS = Path(os.environ.get("AGENTOPS_TEST_TOOLS", PROJECT / ".tools"))
LINES = "".join(f"line {number}\n" for number in range(1, 31))
LEDGER = "refs/agentops/ledger"

_OUTER = dict(os.environ)
_PACKAGE_SETTINGS = ("PIP_", "UV_", "SSL_CERT_", "REQUESTS_CA_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_JUDGE = """
import json, sys
packet = json.load(sys.stdin)
said = [dict(id=c["id"], result=%r, reason="looked at it", evidence=[packet["paths"][0] + ":1"])
        for c in packet["intent"]["criteria"]]
print(json.dumps({"criteria": said, "findings": []}))
"""


def isolated_environment(home):
    """Only system programs and this Python are on the PATH, so no installed agent is ever started."""
    home.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = Ann\nemail = ann@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"
        '[maintenance]\nauto = false\n[advice]\ndetachedHead = false\n[protocol "file"]\nallow = always\n'
    )
    programs = home / "bin"
    programs.mkdir()
    (programs / "git").symlink_to(shutil.which("git", path=_OUTER["PATH"]))
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(programs), str(Path(sys.executable).parent), "/usr/bin", "/bin"]),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_EDITOR": "true",
        "LANG": "C.UTF-8",
        # A pytest that a test starts need not load the plugins of this project, which doubles its start-up time.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    } | {name: value for name, value in _OUTER.items() if name.endswith("LIBRARY_PATH")}


def package_settings():
    """What pip needs to reach the package index from a throw-away HOME."""
    settings = {name: value for name, value in _OUTER.items() if name.upper().startswith(_PACKAGE_SETTINGS)}
    listed = subprocess.run([sys.executable, "-m", "pip", "config", "list"], env=_OUTER, capture_output=True, text=True)
    for key, _, value in (line.partition("=") for line in listed.stdout.splitlines() if line.startswith("global.")):
        settings.setdefault("PIP_" + key.removeprefix("global.").upper().replace("-", "_"), value.strip("'"))
    return settings


def tool(name, *folders):
    """An outside program: from the folders under .tools that .ci/run fills, or the PATH. Else the test skips."""
    search = os.pathsep.join([*(str(TOOLS / folder) for folder in folders), _OUTER["PATH"]])
    return shutil.which(name, path=search) or pytest.skip(f"{name} is not installed; .ci/run installs it")


def data(*parts):
    return path if (path := DATA.joinpath(*parts)).exists() else pytest.skip("the outside sample files are absent")


def judge_table(name, result="PASS", script=None):
    """Policy text for a command judge. By default it gives every criterion the same result."""
    command = [sys.executable, "-ISc", script or _JUDGE % result]
    return f"[judges.{name}]\ncommand = {json.dumps(command)}\n"


class Ran:
    def __init__(self, finished):
        self.code = finished.returncode
        self.out = finished.stdout.decode(errors="replace")
        self.err = finished.stderr.decode(errors="replace")
        self.text = self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


class Clone:
    def __init__(self, path):
        self.path = Path(path)
        self.env = {}

    def run(self, *argv, code=0, stdin="", cwd=".", **env):
        """Run a program and assert its exit code. None accepts any."""
        given = stdin if isinstance(stdin, bytes) else stdin.encode()
        full = os.environ | self.env | {name: str(value) for name, value in env.items()}
        ran = Ran(subprocess.run(argv, cwd=self.path / cwd, env=full, input=given, capture_output=True, timeout=300))
        assert "Traceback" not in ran.err, ran.err
        assert code is None or ran.code == code, f"{argv} exited {ran.code}:\n{ran.text}"
        return ran

    def ao(self, *arguments, **options):
        return self.run(sys.executable, "-I", "-m", "agentops", *arguments, **options)

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options).out.strip()

    def sh(self, script, **options):
        return self.run("sh", "-ec", script, **options)

    def open(self):
        return Repo.open(str(self.path))

    def write(self, name, text, executable=False):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        if executable:
            file.chmod(0o755)

    def read(self, name):
        return (self.path / name).read_text()

    def edit(self, name, line, text):
        """Replace one line, counted from 1."""
        lines = (self.path / name).read_bytes().split(b"\n")
        lines[line - 1] = text.encode()
        self.write(name, b"\n".join(lines))

    def commit(self, message="Change", *options):
        self.git("add", "-A")
        self.git("commit", "-qm", message, *options)
        return self.git("rev-parse", "HEAD")

    def sneak(self, message="Unjudged"):
        return self.commit(message, "--no-verify")

    def judged(self, title="Change", *options, judge="yes", code=0, **more):
        """A verdict on whatever has changed, from a judge that the policy of `World.adopted` defines."""
        return self.ao("validate", "-m", title, "--judge", judge, "--json", *options, code=code, **more).json

    def land(self, name, line, text):
        """Edit, get a PASS, commit."""
        self.edit(name, line, text)
        self.judged(text)
        return self.commit(text)

    def blocked(self, *arguments, **options):
        """Run git, expect the gate to refuse, and return what it said."""
        ran = self.run("git", *arguments, code=None, **options)
        assert ran.code != 0 and " blocked" in ran.text, ran.text
        return ran.text

    def refused(self, *arguments, **options):
        """Run ao, expect one line, exit code 2 and an untouched ledger, and return the line."""
        before = self.tip()
        ran = self.ao(*arguments, code=2, **options)
        assert ran.out == "" and ran.err.count("\n") == 1, ran.text
        assert self.tip() == before
        return ran.err

    def intent(self, title="Intent", scope="src", check=None, *options, **more):
        asked = ["--check", check] if check else ["--criterion", title]
        return self.ao("intent", "new", title, "--scope", scope, *asked, "--json", *options, **more).json["id"]

    def set_policy(self, text):
        """Commit another policy, with a waiver. The judges `yes` and `no` stay defined."""
        self.write(".agentops.toml", policy_text(text))
        self.ao("waive", "-m", "New policy")
        return self.commit("New policy")

    def tip(self):
        return self.git("rev-parse", "-q", "--verify", LEDGER, code=None)

    def events(self, *options):
        return self.ao("log", "--json", *options).rows


def policy_text(text=""):
    return f"{text}\n{judge_table('yes')}{judge_table('no', 'FAIL')}"


class World:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.here = Clone(folder)
        self.origin = Clone(folder / "origin.git")

    def plain(self, name="ann", *options):
        """A repository with one commit and no AgentOps."""
        clone = self.empty(name, *options)
        for file in ("src/a.txt", "src/b.txt", "docs/guide.md"):
            clone.write(file, LINES.replace("line", Path(file).stem))
        clone.commit("Start")
        return clone

    def empty(self, name="ann", *options):
        self.here.git("init", "-q", "--template=", *options, name)
        return Clone(self.folder / name)

    def adopted(self, policy="", name="ann", *options):
        clone = self.plain(name, *options)
        clone.write(".agentops.toml", policy_text(policy))
        clone.sneak("Adopt")
        clone.ao("init")
        return clone

    def team(self, policy=""):
        clone = self.adopted(policy)
        self.here.git("init", "-q", "--bare", "--template=", "origin.git")
        clone.git("remote", "add", "origin", str(self.origin.path))
        clone.git("push", "-q", "--no-verify", "-u", "origin", "main")
        return clone

    def clone(self, name, *options, init=True):
        self.here.git(
            "clone",
            "-q",
            "--template=",
            "-c",
            f"user.email={name}@example.com",
            *options,
            self.origin.path.as_uri(),
            name,
        )
        clone = Clone(self.folder / name)
        if init:
            clone.ao("init")
        return clone

    def guard_origin(self):
        self.origin.write("hooks/pre-receive", (PROJECT / "hooks/pre-receive").read_text(), executable=True)
        self.origin.git("config", "agentops.python", sys.executable)

    def install(self, program):
        """Put an outside program on the PATH."""
        link = self.home / "bin" / Path(program).name
        link.unlink(missing_ok=True)
        link.write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n')
        link.chmod(0o755)
