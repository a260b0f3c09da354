import pytest

from agentops.scrub import scrub
from tests.world import LEDGER

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
SECRETS = [
    ("Server=x;Uid=sa;Password={};Encrypt=yes", "My Pass 123!"),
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
    ("postgres://app:{}@db/prod", "Xy7/qq+Zz9="),
    ("postgres://app:{}@db:5432/prod", "1234/qqZz"),
    ("mysql://root:{}@db.example.com/shop", "p@ssw0rd@home"),
    ("amqp://guest:{}@broker", "w@t/ch#me?now"),
    ("redis://:{}@cache:6379/0", "$ecretive1"),
    ("smtp://ann@example.com:{}@mail.example.com", "hunter2"),
    (r'{{"url":"https:\/\/ann:{}@example.com\/"}}', "hunter2"),
    ("https://{}@example.com/app.git", "9f8a7b6c5d4e3f2a1b0c" * 2),
    (r'{{"body": "{{\"password\": \"{}\"}}"}}', "correct-horse"),
    (r"{{\\\"api_key\\\":\\\"{}\\\"}}", "k9f8a7b6c5d4"),
    (r"{{\"Authorization\": \"Basic {}\"}}", "YW5uOmh1bnRlcjI="),
    ("'password' => '{}',", "correcthorse"),
    (':client_secret => "{}"', "zq81-kkw0-77xa"),
    ("$config['db']['password'] = '{}';", "correcthorse"),
    ("define('DB_PASSWORD', '{}');", "correcthorse"),
    ('password := "{}"', "correct horse battery"),
    ('api_key: str = "{}"', "k9f8a7b6c5d4"),
    ('source.setPassword("{}");', "correcthorse"),
    ('password = "{}"', r"it's\"quoted\"twice"),
    ("Server=db;Uid=sa;Pwd={};", "correcthorse"),
    ("Server=db; User Id=sa; Password={}; Encrypt=true", "Tr0ub(4dor&3)"),
    ("Driver=x;UID=sa;PWD={};", "Hunter2Hunter2"),
    ("Driver=x;Pwd={};", "{semi;colon9}"),
    ("AccountName=a;AccountKey={};", "Zm9vYmFyYmF6cXV4MTIz+/=="),
    ("jdbc:mysql://db/shop?user=a&password={}&ssl=true", "correcthorse"),
    ("https://a.example.com/?next=%2Flogin%3Fuser%3Da%26password%3D{}&lang=en", "correcthorse"),
    ("next=%2Fapi%3Faccess_token%3d{}", "k9f8a7b6c5d4"),
    ("host=db user=app password={} dbname=shop", "correcthorse"),
    ("<password>{}</password>", "correcthorse"),
    ('<add key="DbPassword" value="{}"/>', "correcthorse"),
    ("spring.datasource.password: {}", "summer-2024"),
    ("PGPASSWORD={} psql", "4815162342"),
    ("STRIPE_KEY={}", "k9f8a7b6c5d4"),
    ("//registry.example.com/:_authToken={}", "8f14e45f-ceea-467f-a0e6-1b2c3d4e5f60"),
    ('{{"auth": "{}"}}', "YW5uOmh1bnRlcjI="),
    ("X-Api-Key: {}", "k9f8a7b6c5d4"),
    ("Cookie: theme=dark; session={}", "k9f8a7b6c5d4e3f2"),
    ("CREATE USER app IDENTIFIED BY '{}';", "correcthorse"),
    ("machine example.com login ann password {}", "correcthorse"),
    ("https://a.example.com/b?sv=1&sig={}", "Zm9vYmFyYmF6cXV4MTIz%2B%3D"),
    ("token={}", "a1" * 300),
    ("the password is {}", "hunter2!"),
    ("The admin password for the staging database was {}.", "Summer2024"),
    ("Ann's passphrase is now: {}, I think", "correct-horse-battery-staple"),
    ('the wifi password is "{}"', "correct horse battery"),
    ("Its password is `{}`", "swordfish"),
    ("I changed the root password to {} today", "p@ssw*rd"),
    ("The passcode has been reset to {}", "481516"),
    ("Log in as admin with password {} and wait", "Tr0ub4dor&3"),
    ("Use {} as the password.", "hunter2"),
    ("The credentials for staging are admin / {}", "hunter2"),
    ("The pw for the staging server at work is **{}**", "correct_horse9"),
    ("user admin, password {}", "abc123.xyz"),
    ("our API key is {}", "k9f8a7b6c5d4e3f2"),
]
INNOCENT = [
    "DATABASE_URL=postgres://postgres:postgres@localhost:5432/test pytest",
    "SECRET_KEY=insecure python manage.py test",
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
    "max_token=100000",
    "Stop at token: 1000000, or with --max-token 200000",
    "CACHE_KEY=unit-tests make test",
    "CACHE_KEY=linux-3fa9c1e2d4b5 SORT_KEY=created_at BUILD_KEY=nightly-py311 make",
    "API_KEY=test-key SECRET_KEY=dummy-secret DB_PASSWORD=postgres pytest",
    "SSH_KEY=~/.ssh/id_ed25519 PASSWORD_FILE=/run/secrets/db2 PWD=/tmp/tmpk3j2h1 ./deploy",
    "TOKEN=$(cat token.txt) PASSWORD=${DB_PASSWORD:-none} SECRET='{{ vault_secret }}' run",
    "connect(password=args.password, token=token2, secret=client_secret)",
    "password = os.environ['DB_PASSWORD']",
    'get_secret("database-url") and ["token", "expires_at"]',
    '{"password": "must not be empty", "token_type": "access_token", "eos_token": "endoftext"}',
    'if token == "identifier1": token = "number"',
    "def load(token: OAuthToken, private_key: Ed25519PrivateKey) -> None:",
    'assert "Confirm Password: " in result.output',
    "--- PASS: TestLogin2 (0.01s)",
    "Password: 12-character minimum",
    "secret: tls-cert-v2",
    "docker login --password-stdin registry.example.com",
    "ssh://git@example.com:team/app.git@v1 and http://localhost:3000/@ann",
    "docker://alpine:3.18@sha256:9f8a7b6c",
    "postgres://app:${DB_PASSWORD}@db/prod and https://ann:$TOKEN@example.com",
    "Authorization: Bearer YOUR_TOKEN",
    "Fail when the password is wrong, or the password is missing! The token is refreshed.",
    "The password is SHA-256 hashed, the secret is base64-encoded and the passphrase is argon2id.",
    "The password is 12-characters long. A token is 1000000 bytes, and a password is 100000 characters at most.",
    'Say that the password is "too short" if the password is `None` or the password is `DB_PASSWORD`.',
    "The password is out-of-date, the password is settings.db_password and the password is getpass2().",
    "Send the password to ann@example.com, and use the password from 1Password or config/prod2.yaml.",
    "The login is http://localhost:8080/login2, the password is 0-length and the secret is 2024-01-01T00:00.",
    "The token is python3-specific. See #123456 as the password hashing example.",
]


@pytest.mark.parametrize(("text", "secret"), SECRETS)
def test_a_secret_is_taken_out_and_scrubbing_again_changes_nothing(text, secret):
    scrubbed = scrub(text.format(secret))
    assert scrubbed.startswith(text.format("[redacted]")) or scrubbed == "[redacted]"
    assert scrub(scrubbed) == scrubbed


@pytest.mark.parametrize("text", INNOCENT)
def test_ordinary_text_stays(text):
    assert scrub(text) == text


def test_the_values_of_secret_variables_are_cleared_in_every_spelling(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", 'plain "looking" words\n')
    monkeypatch.setenv("TOKEN_FOR_STAGING", "k9f8a7b6c5d4")
    monkeypatch.setenv("DATABASE_URL", "postgres://app:Tr0ub%404dor@db/prod")
    text = r'plain "looking" words, plain \"looking\" words, plain%20%22looking%22%20words, k9f8a7b6c5d4, Tr0ub@4dor'
    assert scrub(text) == "$DEPLOY_TOKEN, $DEPLOY_TOKEN, $DEPLOY_TOKEN, $TOKEN_FOR_STAGING, $DATABASE_URL"


def test_the_values_of_harmless_variables_stay(monkeypatch):
    harmless = {
        "CACHE_KEY": "unit-tests",
        "MAX_THINKING_TOKENS": "10000000",
        "POSTGRES_PASSWORD": "postgres",
        "PASSWORD_STORE_DIR": "/home/ann/.store",
        "GOOGLE_APPLICATION_CREDENTIALS": "/etc/app-4f2a91.json",
        "TOKEN_URL": "https://example.com/oauth2/token",
        "PWD": "/tmp/tmpk3j2h1",
    }
    for name, value in harmless.items():
        monkeypatch.setenv(name, value)
    text = " ".join(harmless.values())
    assert scrub(text) == text


PIECES = ["token=", "a", "a://b:", "password='", "\\", "eyJ-", "SG.", "curl ", "cookie:a=b;", "sk-", "pwd=test,"]


@pytest.mark.parametrize("piece", [*PIECES, "password for ", "set password is '"])
def test_a_long_repetitive_text_is_read_to_its_end(piece):
    """A search that backtracks would take minutes here."""
    assert scrub(f"{piece * (200_000 // len(piece))}\n\n{TOKEN}").endswith("[redacted]")


def test_a_learning_loses_an_exported_token_and_its_author_is_told(repo):
    said = repo.ao("learn", "Call deploy.sh with plain-looking-words first", "--json", CI_TOKEN="plain-looking-words")
    assert said.json["text"] == "Call deploy.sh with $CI_TOKEN first"
    assert "secret" in said.err


def test_no_secret_reaches_the_git_directory(repo):
    repo.ao("learn", f"Deploys to staging need {TOKEN} in the header of deploy.sh")
    repo.write("src/leak.sh", f"echo {TOKEN}; echo using $DEPLOY_TOKEN $DB_PASS; exit 1")
    repo.env["DB_PASS"] = "other-looking-words"
    repo.ao(
        "validate", "-m", f"Rotate {TOKEN}", "--check", "sh src/leak.sh", code=1, DEPLOY_TOKEN="plain-looking-words"
    )
    assert "seems to hold a secret" in repo.refused("intent", "new", "T", "--scope", "src", "--check", f"login {TOKEN}")

    files = [file for file in repo.path.glob(".git/agentops/**/*") if file.is_file() and file.name != "leak.sh"]
    stored = repo.git("log", LEDGER).encode() + b"".join(file.read_bytes() for file in files)
    assert b"[redacted]" in stored
    assert b"a1B2c3" not in stored
    assert b"looking-words" not in stored
