"""Installs the gate beside whatever hooks a clone has, and removes it. It edits no tracked or shared file.

The gate goes into `.git/hooks` where git uses that folder. Where git uses another, or a hook manager is going to take
the folder over, git is pointed to a forwarding folder, whose hooks call the usual ones and then the gate.
"""

import contextlib
import os
import re
import shutil
from pathlib import Path

from agentops.git import hooks
from agentops.git.repo import Repo
from agentops.install import git_settings, hook_files, hook_script, lefthook, remembered_answer
from agentops.install.hook_script import HOOKS, INSTALL_FOLDER

_ALWAYS_FORWARDED = (
    *("applypatch-msg", "commit-msg", "post-applypatch", "post-checkout", "post-commit", "post-merge", "post-rewrite"),
    *("pre-applypatch", "pre-auto-gc", "pre-rebase", "prepare-commit-msg", *HOOKS),
)
# Git runs these very often, or behaves differently when they exist.
_FORWARDED_IF_PRESENT = (
    *("post-index-change", "reference-transaction", "sendemail-validate", "push-to-checkout", "proc-receive"),
    *("pre-receive", "update", "post-receive", "post-update"),
    *("p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit"),
)
_MENDING_HOOKS = ("post-checkout", "post-commit", "post-index-change")
# At each `npm install`, these set `core.hooksPath` or overwrite `.git/hooks`.
_NODE_HOOK_MANAGERS = r'"(husky|simple-git-hooks|yorkie|ghooks)"\s*:'


def install(repo: Repo) -> list[str]:
    """Returns the files that hold the gate."""
    git_settings.restore_hooks_path(repo)
    git_settings.note_interpreter(repo)
    remembered_answer.forget(repo)  # Another release may have given it.
    script = Path(__file__).with_name("gate.sh").read_text()
    hook_files.write(Path(repo.common_dir, INSTALL_FOLDER, "gate.sh"), script)
    forwarding = _needs_forwarding(repo)
    files = _fill(repo, forwarding=forwarding)
    git_settings.include(repo)
    if forwarding:
        _remove_earlier_blocks(repo)
    else:
        _remove_forwarding_folder(repo)
    return [str(file) for file in files]


def repair(repo: Repo) -> None:
    """Put the gate back into hooks that were rewritten, and note where the clone is now.

    No block is taken out, because the git command that is running may yet call its hook.
    """
    was_forwarding = _forwarding_folder(repo).is_dir()
    forwarding = was_forwarding or _needs_forwarding(repo)
    _fill(repo, forwarding=forwarding)
    if forwarding and not was_forwarding:
        git_settings.include(repo)


def remove(repo: Repo) -> list[str]:
    """Returns the files that held the gate. Hooks that others put into the forwarding folder stay, and keep running."""
    git_settings.restore_hooks_path(repo)
    changed = _remove_earlier_blocks(repo) + _remove_blocks(_forwarding_folder(repo))
    lefthook.unregister(repo)
    git_settings.forget_interpreter(repo)
    git_settings.exclude(repo)
    shutil.rmtree(Path(repo.common_dir, INSTALL_FOLDER), ignore_errors=True)
    if others_hooks(repo):
        git_settings.write(repo, gate=False, forwarding=True)
        git_settings.include(repo)
    else:
        _remove_forwarding_folder(repo)
    return [str(file) for file in changed]


def others_hooks(repo: Repo) -> list[Path]:
    """What a user or a tool put into the forwarding folder, taking it for the clone's hooks folder."""
    return [file for file in sorted(_forwarding_folder(repo).glob("*")) if not _is_ours(file)]


def _forwarding_folder(repo: Repo) -> Path:
    return Path(repo.common_dir, hooks.FORWARDING_FOLDER)


def _needs_forwarding(repo: Repo) -> bool:
    default = hooks.default_folder(repo)
    if hooks.usual_folder(repo) != default or default.is_symlink() or others_hooks(repo):
        return True
    # pre-commit refuses to install while `core.hooksPath` is set.
    if any(Path(repo.root, name).exists() for name in hooks.FRAMEWORK_CONFIGS):
        return False
    manifest = hooks.read(Path(repo.root, "package.json"))
    return Path(repo.root, ".husky").is_dir() or bool(re.search(_NODE_HOOK_MANAGERS, manifest))


def _fill(repo: Repo, *, forwarding: bool) -> list[Path]:
    folder = hooks.default_folder(repo)
    # Any tool may overwrite the hooks. Git runs this one at each `git add`, and hardly any tool writes it.
    repairing: tuple[str, ...] = ("post-index-change",)
    if forwarding:
        folder = _forwarding_folder(repo)
        _write_forwarding_hooks(repo, folder)
        repairing = _MENDING_HOOKS
    if lefthook.in_use(repo):
        lefthook.register(repo)
        # lefthook forgets the registration when it installs from another worktree.
        repairing = _MENDING_HOOKS
        # It also rewrites a hook in place while that hook runs. If the `rc` line made the file longer, the shell would
        # read on from the old end and fail. With a block, the old file is the longer one.
        repairing += tuple(lefthook.hooks_in(folder))
    for hook in repairing:
        hook_files.add_block(folder, hook)
    files = [hook_files.add_block(folder, hook) for hook in HOOKS]
    git_settings.write(repo, gate=True, forwarding=forwarding)
    return files


def _write_forwarding_hooks(repo: Repo, folder: Path) -> None:
    usual = hooks.usual_folder(repo)
    present = [hook for hook in _FORWARDED_IF_PRESENT if (usual / hook).is_file()]
    for hook in (*_ALWAYS_FORWARDED, *present):
        file = folder / hook
        if not os.path.lexists(file) or _is_ours(file):
            script = hook_script.forwarding(hook)
            # A commit may be running, and must not find the hook without its gate.
            if hook in HOOKS:
                script = hook_script.with_block(script, hook)
            hook_files.write(file, script, 0o755)
    with contextlib.suppress(OSError):  # A home folder may be read-only.
        for hook in {*_ALWAYS_FORWARDED, *_MENDING_HOOKS}:
            hook_files.write(git_settings.relay_folder() / hook, hook_script.relaying(hook), 0o755)


def _is_ours(file: Path) -> bool:
    script = hooks.read(file)
    is_only_the_block = hook_script.has_block(script) and hook_script.without_block(script) == hook_script.SHEBANG
    return not file.is_symlink() and (is_only_the_block or hook_script.is_forwarding(script, file.name.split(".")[0]))


def _remove_forwarding_folder(repo: Repo) -> None:
    folder = _forwarding_folder(repo)
    for file in filter(_is_ours, list(folder.glob("*"))):
        file.unlink()
    with contextlib.suppress(OSError):
        folder.rmdir()


def _remove_blocks(folder: Path) -> list[Path]:
    """Returns the files that held the gate."""
    changed = [file for file in _files_of(folder, HOOKS) if hook_files.remove_block(file)]
    for file in _files_of(folder, (*_MENDING_HOOKS, *lefthook.hooks_in(folder))):
        hook_files.remove_block(file)
    return changed


def _files_of(folder: Path, names: tuple[str, ...]) -> list[Path]:
    """pre-commit and lefthook rename a hook that is in their way."""
    return [folder / f"{hook}{suffix}" for hook in names for suffix in ("", ".legacy", ".old")]


def _remove_earlier_blocks(repo: Repo) -> list[Path]:
    """Those in `.git/hooks`, and those that release 0.1.0 put into the work tree and nobody has committed."""
    default, usual = hooks.default_folder(repo), hooks.usual_folder(repo)
    changed = [] if default.is_symlink() else _remove_blocks(default)
    if not usual.resolve().is_relative_to(repo.root) or usual == default:
        return changed
    for file in _files_of(hooks.scripts_folder(usual), HOOKS):
        committed = repo.read(f"HEAD:{os.path.relpath(file, repo.root)}") or b""
        if not hook_script.has_block(os.fsdecode(committed)) and hook_files.remove_block(file):
            changed.append(file)
    return changed
