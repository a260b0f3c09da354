import pytest

from agentops.scrub import scrub
from tests.world import LEDGER

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
SECRETS = [
    ("token {} leaked", TOKEN),
    ("{}", "github_pat_" + "11ABCDEFG0" * 5),
    ("key {}", "AKIA" + "IOSFODNN7EXAMPLE"),
    ("aws_secret_access_key = {}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
    ("use {}", "sk-ant-api03-" + "x9Y_" * 10),
    ("{}", "xoxb-" + "1234567890-abcdefghij"),
    ("{}", "glpat-" + "abcdefghij0123456789"),
    ("postgres://app:{}@db/prod", "hunter2"),
    ("Authorization: Bearer {}", "abcdefghijklmnop"),
    ('{{"password": "{}"}}', "correct-horse"),
    ("DB_PASSWORD={} make", "correcthorse"),
    ("DB_PASS={}", "Sup3rS3cret99"),
    ("SECRET_KEY_BASE={}", "9f8a7b6c5d4e3f2a1b0c"),
    ("curl -u deploy:{} host", "Hunter2Hunter2"),
    ("cache_{}", TOKEN),
    ("\x1b[1m{}\x1b[0m", TOKEN),
    ("mysql -uroot -p{} shop", "hunter2"),
    ("**Password**: {}", "Hunter2Hunter2"),
    ("login --token {}", "abc123def456"),
    ("{}", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.c2lnbmF0dXJlMTIz"),
    ("-----BEGIN OPENSSH PRIVATE " + "KEY-----\n{}\n", "b3BlbnNzaC1rZXktdjEAAAAA"),
]
INNOCENT = [
    "The token: required for every call",
    "pytest tests/test_token.py::test_v2_expiry -k secret",
    "TOKEN=$GITHUB_TOKEN make test",
    "token = tokenize2(source)",
    "commit 3fa9c1e2d4b5a6978877665544332211ffeeddcc",
    "https://example.com:8080/a@b",
    "max_tokens=100000",
    "docker run -u 100000:100000 image",
    "git push -u origin topic:release",
    "pytest tests/mysql/test_login.py tests/test_mongo.py -p no:cacheprovider",
    "**Token**: whatever the server sends",
    "OLDPWD=/home/someone",
    "the task-runner-configuration-reference page",
]


@pytest.mark.parametrize(("text", "secret"), SECRETS)
def test_a_secret_is_taken_out_and_scrubbing_again_changes_nothing(text, secret):
    scrubbed = scrub(text.format(secret))
    assert secret not in scrubbed and "[redacted]" in scrubbed and scrub(scrubbed) == scrubbed


def test_ordinary_text_stays():
    assert [scrub(text) for text in INNOCENT] == INNOCENT


def test_no_secret_reaches_the_git_directory(repo):
    repo.ao("learn", f"Deploys to staging need {TOKEN} in the header of deploy.sh")
    repo.write("src/leak.sh", f"echo {TOKEN}; echo using $DEPLOY_TOKEN $DB_PASS; exit 1")
    repo.env["DB_PASS"] = "other-looking-words"
    repo.ao(
        "validate", "-m", f"Rotate {TOKEN}", "--check", "sh src/leak.sh", code=1, DEPLOY_TOKEN="plain-looking-words"
    )
    assert "seems to hold a secret" in repo.refused("intent", "new", "T", "--scope", "src", "--check", f"login {TOKEN}")

    stored = repo.git("log", LEDGER).encode() + b"".join(f.read_bytes() for f in repo.path.glob(".git/agentops/*/*"))
    assert b"[redacted]" in stored and b"a1B2c3" not in stored and b"looking-words" not in stored
