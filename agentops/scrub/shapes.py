"""Secrets that are known by their shape: vendors' tokens, private keys, headers, and passwords in URLs."""

import re

from agentops.scrub import REDACTED
from agentops.scrub.named import QUOTE, is_reference

_PASSWORD_ARGUMENT = r"(?![$<\[]|['\"][$<\[])(?:'[^']{0,500}'|\"[^\"]{1,500}\"|[^\s'\"`]+)"
_OTHER_ARGUMENTS = r"[^|;&\n]{0,300}?"
# Each pattern is under its cues: a text that it matches holds one of them, in any letter case. Where a pattern has a
# group, the group is context that stays.
_SHAPES = {
    ("-----begin",): r"-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,60}-----|\Z)",
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"): (
        r"(?<![A-Za-z0-9])(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})"
    ),
    ("glpat-", "glptt-", "gldt-", "glrt-", "glcbt-"): r"(?<![A-Za-z0-9])gl(?:pat|ptt|dt|rt|cbt)-[\w.-]{16,}",
    ("sk-",): r"\bsk-(?=[\w-]{0,60}[0-9A-Z])[\w-]{20,}",
    ("k_live_", "k_test_", "whsec_"): r"\b(?:[sr]k_(?:live|test)_|whsec_)\w{16,}",
    ("xox", "xapp-"): r"\b(?:xox[abeprs]-[\w-]{10,}|xapp-\d-[\w-]{20,})",
    ("akia", "asia"): r"(?<![A-Za-z0-9])(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    ("aiza", "ya29.", "gocspx-"): r"(?<![A-Za-z0-9])(?:AIza[\w-]{30,}|(?:ya29\.|GOCSPX-)[\w-]{20,})",
    ("atatt", "sg.", "hvs.", "hvb.", "age-secret-key-1"): (
        r"\b(?:ATATT[\w=-]{20,}|SG\.[\w-]{16,64}\.[\w-]{16,}|hv[sb]\.[\w-]{24,}|AGE-SECRET-KEY-1\w{50,})"
    ),
    ("npm_", "hf_", "gsk_", "shpat_", "_v1_", "lin_api_"): (
        r"(?<![A-Za-z0-9])(?:npm|hf|gsk|shpat|do[opr]_v1|lin_api)_[A-Za-z0-9]{30,}"
    ),
    ("pypi-age", "dckr_pat_"): r"(?<![A-Za-z0-9])(?:pypi-AgE|dckr_pat_)[\w-]{20,}",
    ("eyj",): r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}",
    ("hooks.slack", "/webhooks/"): r"(hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/-]+",
    ("://",): r"(https?://)(?=[a-zA-Z]{0,80}\d)[a-zA-Z0-9]{32,200}(?=@)",
    ("sig=", "signature="): r"(?i)([?&](?:sig|x-(?:amz|goog)-signature)=)[\w%+/=-]{20,}",
    ("authorization",): (
        rf"(?i)(authorization(?:{QUOTE})?\]?\s{{0,3}}(?:=>|[:=,])\s{{0,3}}(?:{QUOTE})?(?:bearer|basic|token) )"
        r"(?!(?-i:[A-Z_]+\b(?![\w.~+/=-])))[\w.~+/=-]{8,}"
    ),
    ("bearer ",): r"(?i)(\bbearer )(?=[\w.~+/=-]{0,80}\d)[\w.~+/=-]{20,}",
    ("cookie:",): (
        r"(?i)(\bcookie: ?(?:[\w.-]{1,80}=[^\s;]{0,11}; ?){0,20}[\w.-]{1,80}=)"
        r"(?![$<{\[])[^\s;\"']{12,}(?:; ?[^\s;\"']+)*"
    ),
    ("identified by '", "password '"): (
        r"(?i)(\b(?:identified by|(?:with|encrypted|login) password) ')(?![$<{\[%])[^'\s]{1,200}(?=')"
    ),
    ("mysql", "mariadb"): rf"(\b(?:mysql(?:dump|admin)?|mariadb)(?: {_OTHER_ARGUMENTS})?? -p){_PASSWORD_ARGUMENT}",
    ("sshpass", " login", "mongo"): (
        rf"(\b(?:sshpass|(?:docker|podman|az) login|mongo(?:sh|dump|restore)?)(?: {_OTHER_ARGUMENTS})?? -p ?)"
        + _PASSWORD_ARGUMENT
    ),
    ("redis-cli",): rf"(\bredis-cli\b{_OTHER_ARGUMENTS} -a ){_PASSWORD_ARGUMENT}",
    ("curl",): (
        rf"(\bcurl\b{_OTHER_ARGUMENTS} (?:-[a-zA-Z]{{0,9}}u ?|--user[ =])['\"]?[^\s:]{{0,100}}:){_PASSWORD_ARGUMENT}"
    ),
    ("machine ",): r"(\bmachine \S{1,200}\s{1,9}login \S{1,200}\s{1,9}password )" + _PASSWORD_ARGUMENT,
}

# A URL up to the end of its user's name. JSON may escape the slashes, and the name may be an email address.
_URL_USER = r"(?<![a-z0-9+])(?P<scheme>[a-z0-9+]{1,30}+):(?:\\?/){2}(?P<user>[^\s/:\[\"'<>]{0,200}+):"
_URL_REST = r"[^\s\"`]{1,600}"
_URL_HOST = r"@(?:[\w-]{1,63}+\.){1,9}[\w-]{1,63}+(?::\d+)?(?![^/?\\',;)>])"


def clear(text: str) -> str:
    lower = text.casefold()
    for cues, pattern in _SHAPES.items():
        if any(cue in lower for cue in cues):
            shape = re.compile(pattern)
            text = shape.sub(rf"\1{REDACTED}" if shape.groups else REDACTED, text)
    return _clear_urls(text) if ":/" in text or ":\\/" in text else text


def _clear_urls(text: str) -> str:
    kept, done = [], 0
    for url in re.finditer(_URL_USER, text):
        if url.start() >= done and (password := _url_password(url)):
            kept += [text[done : url.end()], REDACTED]
            done = url.end() + len(password)
    return "".join(kept) + text[done:]


def _url_password(url: re.Match[str]) -> str:
    """People do not escape the `/` or `@` in a password, so it runs up to the `@` before the host."""
    found = re.compile(_URL_REST).match(url.string, url.end())
    rest = found[0] if found else ""
    if "@" not in rest or is_reference(rest.partition("@")[0]):
        return ""
    # `https://host:8080/a@b`, `ssh://git@host:team/app@v1` and `docker://alpine:3@sha256:...` hold no password.
    has_port = re.match(r"\d{1,5}[/?#\\]", rest) and ("." in url["user"] or url["scheme"].startswith(("http", "ws")))
    has_path = "@" in url["user"] and "/" in rest.partition("@")[0]
    if has_port or has_path or "@sha256:" in rest:
        return ""
    # The stock login of a database for tests, as in `postgres://postgres:postgres@localhost`.
    if re.match(rf"{re.escape(url['user'])}@(?:localhost|127\.0\.0\.1)(?![\w.@-])", rest):
        return ""
    host = re.search(_URL_HOST, rest)
    return rest[: host.start() if host else rest.rindex("@")]
