"""The files that hold the gate, and the settings that hold the agent hooks."""

import os
import re

from agentops.session.adoption import adopted_root

LEAVE_ON = (
    "leave the hooks on and get a PASS with `ao validate`; if a hook is broken, run `ao doctor` and tell the user"
)
APPEND_ONLY = "the ledger is append-only; share it with `ao sync`, and ask the user to `ao revoke` a wrong event"

_HOOK = r"(?:pre-commit|pre-merge-commit|pre-push|[\w-]*\*)"
_GATE = rf"(?:\.git/(?:agentops-)?hooks|\.husky/_)(?:/{_HOOK})?"
_TRACKED_GATE = rf"\.husky(?:/{_HOOK})?"
_LEDGER = r"\.git/refs/agentops(?:/ledger|/\*)?"
_SETTINGS = r"/\.(?:claude|gemini)/settings(?:\.local)?\.json\Z"
_SWITCHES = r'"disableAllHooks"\s*:\s*true|"AGENTOPS_(?:HOOKS_DISABLED|HOOKS_OFF|CONTEXT)"'


def changing(path: str, *, removing: bool = False) -> str | None:
    """Why a file must not be written, if so. Husky's hook files are the project's own, so they may be edited."""
    path = os.path.normpath(path)
    if not (found := re.search(rf"/(?:({_LEDGER})|{_GATE}{f'|{_TRACKED_GATE}' * removing})\Z", path)):
        return None
    if not adopted_root(path[: found.start() + 1]):
        return None
    return f"changing {found[0][1:]} " + (
        f"rewrites the ledger: {APPEND_ONLY}" if found[1] else f"disarms the gate: {LEAVE_ON}"
    )


def editing(path: str, before: str, after: str) -> str | None:
    """Why an editing tool must not put the text `after` in place of `before`, if so."""
    if re.search(_SETTINGS, path) and (added := set(re.findall(_SWITCHES, after)) - set(re.findall(_SWITCHES, before))):
        return f"setting {min(added).split(':')[0].strip()} is for the user to do: {LEAVE_ON}"
    return changing(path)
