"""SSH signatures on commits, made and checked by git itself so that `git verify-commit` agrees."""

from collections.abc import Collection, Iterable

from agentops.errors import AgentOpsError
from agentops.git.repo import Repo


def wanted(repo: Repo) -> bool:
    """Events are signed when commits are signed with SSH. `agentops.sign` overrides that either way."""
    ssh = repo.config("gpg.format") == "ssh"
    if repo.config("agentops.sign") is None:
        return ssh and repo.enabled("commit.gpgsign")
    if repo.enabled("agentops.sign") and not ssh:
        raise AgentOpsError("agentops.sign needs SSH signing: set git config gpg.format ssh and user.signingKey")
    return repo.enabled("agentops.sign")


def signed_by(repo: Repo, commits: Collection[str], signers: Iterable[str]) -> set[str]:
    """The commits with a good signature from one of `signers`, which are lines of an allowed-signers file."""
    import shutil
    import tempfile

    if not shutil.which("ssh-keygen"):
        raise AgentOpsError("ssh-keygen is needed to check the signatures that [trust] signers asks for")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="agentops-") as allowed:
        allowed.write("".join(f"{signer}\n" for signer in signers))
        allowed.flush()
        # A PGP or X.509 key that this user happens to trust is not one of the signers.
        settings = (
            *("-c", f"gpg.ssh.allowedSignersFile={allowed.name}", "-c", "gpg.ssh.program=ssh-keygen"),
            *("-c", "gpg.program=false", "-c", "gpg.x509.program=false"),
        )
        asked = ("log", "--no-walk", "--no-show-signature", "--no-patch", "--format=%H %G?", "--stdin")
        listed = repo.text(*settings, *asked, stdin="\n".join(commits).encode())
    return {line[:-2] for line in listed.splitlines() if line.endswith(" G")}
