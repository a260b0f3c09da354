"""The files that hold the gate, and the settings that hold the agent hooks."""

import os
import re

from agentops.agents.adoption import HOOK_MARK, adopted_root, read_text

LEAVE_ON = (
    "leave the hooks on and get a PASS with `ao validate`; if a hook is broken, run `ao doctor` and tell the user"
)
APPEND_ONLY = "the ledger is append-only; share it with `ao sync`, and ask the user to `ao revoke` a wrong event"
_DROPS_HOOKS = f"taking the agent hooks out is for the user to do: {LEAVE_ON}"

_HOOK = r"(?:(?:pre-commit|pre-merge-commit|pre-push)(?:\.legacy)?|[\w-]*\*)"
_GATE = rf"(?:\.git/(?:agentops-)?hooks|\.husky/_)(?:/{_HOOK})?|\.git/agentops-install(?:/[^/]+)?"
_TRACKED_GATE = rf"\.husky(?:/{_HOOK})?"
_LEDGER = r"\.git/refs/agentops(?:/ledger|/\*)?"
_SETTINGS = (
    r"/\.(?:(?:claude|gemini|copilot|github/copilot)/settings(?:\.local)?\.json|(?:codex|cursor)/hooks\.json"
    r"|(?:github|copilot)/hooks/agentops\.json|opencode/plugins/agentops\.js|git/config)\Z"
)
# The files in a folder of settings that may hold the hooks.
_HOLDERS = ("settings.json", "hooks.json", "agentops.json", "hooks/agentops.json", "agentops.js", "plugins/agentops.js")
_MANAGER_SETTINGS = r"\.?lefthook(?:-local)?\.\w+|\.pre-commit-config\.yaml|prek\.toml"
_SWITCHES = r"disableAllHooks(?=\W+true)|AGENTOPS_(?:[A-Z_]+_DISABLED|HOOKS_OFF|CONTEXT)\b|(?i:hooksPath)(?=\s*=)"


def editing(path: str, before: str | None, after: str, folder: str) -> str | None:
    """Why an agent in `folder` must not put `after` in place of `before`, if so. None is the whole file."""
    if _is_settings(path, folder):
        replaced = read_text(path) if before is None else before
        if after.count(HOOK_MARK) < replaced.count(HOOK_MARK):
            return _DROPS_HOOKS
    return writing(path, after, folder)


def writing(path: str, text: str, folder: str) -> str | None:
    """`text` is what goes into the file, or the script that writes it."""
    if _is_settings(path, folder) and (added := _switches(text) - _switches(read_text(path))):
        return f"setting {min(added)} is for the user to do: {LEAVE_ON}"
    return _changing(path, _GATE)


def removing(path: str) -> str | None:
    """Husky's hook files and the policy are the project's own, so they may be edited, but not removed."""
    path = os.path.normpath(path)
    for file in (path, *(os.path.join(path, name) for name in _HOLDERS)):
        if _is_settings(file, os.path.dirname(file)) and HOOK_MARK in read_text(file):
            return _DROPS_HOOKS
    folder, name = os.path.split(path)
    holds_the_gate = name == ".agentops.toml" or (
        re.fullmatch(_MANAGER_SETTINGS, name) and "agentops" in read_text(path)
    )
    if holds_the_gate and os.path.lexists(f"{folder}/.git"):
        return _changing(path, re.escape(name))
    return _changing(path, f"{_GATE}|{_TRACKED_GATE}")


def controls_the_gate(path: str) -> bool:
    return _is_settings(path, os.path.dirname(path)) or removing(path) is not None


def restoring(path: str, old: str) -> str | None:
    """`old` is another commit's version of the file, and is empty if that commit has none."""
    if os.path.basename(path) == ".agentops.toml":
        return (
            "another commit's .agentops.toml would replace the team's policy: undo your own edit with "
            "`git restore .agentops.toml`, and if the policy blocks you, run `ao status` and tell the user"
        )
    if old.count("agentops") < read_text(path).count("agentops") and (reason := removing(path)):
        return reason
    return writing(path, old, os.path.dirname(path))


def _changing(path: str, gate: str) -> str | None:
    path = os.path.normpath(path)
    found = re.search(rf"/(?:({_LEDGER})|{gate})\Z", path)
    if not found or not adopted_root(path[: found.start() + 1]):
        return None
    if found[1]:
        return f"changing {found[0][1:]} rewrites the ledger: {APPEND_ONLY}"
    return f"changing {found[0][1:]} disarms the gate: {LEAVE_ON}"


def _is_settings(path: str, folder: str) -> bool:
    """The user's own settings count too, since they hold the hooks after `ao setup --user`."""
    path = os.path.normpath(path)
    found = re.search(_SETTINGS, path)
    if not found:
        return False
    top = path[: found.start()]
    return bool(adopted_root(folder if top == os.path.expanduser("~") else top))


def _switches(text: str) -> set[str]:
    return set(re.findall(_SWITCHES, text))
