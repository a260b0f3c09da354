import re
import tomllib

import msgspec
from msgspec import inspect

from agentops import policy
from agentops.items.defaults import Defaults
from agentops.items.trackers import TRACKERS
from agentops.runtimes.identity import PRESENCE_VARIABLES
from tests.docs.pages import REFERENCE, rows, section
from tests.world import PROJECT

PAGE = (REFERENCE / "settings.md").read_text(encoding="utf-8")
POLICY_ROWS = rows(section(PAGE, "## The policy"))
EXAMPLES = re.findall(r"(?s)```toml\n(.*?)```", PAGE)

# Release 0.1.0 wrote these, and `ao init` only removes them.
FORMER_GIT_KEYS = {"sharedhookspath", "localhookspath"}
FILE_ENDINGS = {"js", "json", "toml", "yml"}


def source():
    files = [file for ending in ("py", "sh", "cjs", "mjs") for file in PROJECT.glob(f"agentops/**/*.{ending}")]
    files += [file for file in PROJECT.glob("hooks/**/*") if file.is_file()]
    return "\n".join(file.read_text(encoding="utf-8") for file in [*files, PROJECT / "action.yml"])


def policy_fields(table=None, prefix=""):
    """Each key that holds a value, under the name that the page gives it."""
    for field in (table or inspect.type_info(policy.Policy)).fields:
        key, kind = prefix + field.name, field.type
        if isinstance(kind, inspect.StructType):
            yield from policy_fields(kind, f"{key}.")
        elif isinstance(kind, inspect.DictType) and isinstance(kind.value_type, inspect.StructType):
            yield from policy_fields(kind.value_type, f"{key}.NAME.")
        else:
            yield key, field
            if isinstance(kind, inspect.VarTupleType) and isinstance(kind.item_type, inspect.StructType):
                yield from policy_fields(kind.item_type, f"{key}.")


def real_default(field):
    if field.required:
        return "required"
    value = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return list(value) if isinstance(value, tuple) else value


def stated_default(cell):
    """A default in words stands for a key that has no value until it is set."""
    if cell == "see below":
        return tomllib.loads(EXAMPLES[-1])["validate"]["tests"]
    if literal := re.fullmatch(r"`([^`]+)`", cell):
        return tomllib.loads(f"value = {literal[1]}")["value"]
    return "required" if cell == "required" else None


def test_it_has_each_policy_key_with_its_default():
    stated = {key: stated_default(default) for key, (_, default, _) in POLICY_ROWS.items()}

    assert stated == {key: real_default(field) for key, field in policy_fields()}


def test_its_examples_are_valid_policies():
    assert policy.parse(EXAMPLES[0].encode()).validate.judge == "claude"
    assert policy.parse(EXAMPLES[-1].encode()) == policy.Policy()


def test_it_has_each_git_config_key():
    text = source()
    modules = {path.stem for path in (PROJECT / "agentops").iterdir()}
    named = set(re.findall(r"""["' ]agentops\.([a-z][A-Za-z]+)(?![\w.])""", text)) - modules - FILE_ENDINGS
    of_trackers = set(re.findall(r"""self\.setting\(["'](\w+)["']\)""", text))
    stated = {key.rpartition(".")[2].lower() for key in rows(section(PAGE, "## Git config"))}

    assert stated == {key.lower() for key in named | of_trackers} - FORMER_GIT_KEYS


def test_it_has_each_variable_of_our_own():
    variable = r"\bAGENTOPS_[A-Z_]+"

    assert set(re.findall(variable, PAGE)) == set(re.findall(variable, source()))


def test_it_has_the_variables_of_trackers_and_agent_programs():
    read = [name for _, name in PRESENCE_VARIABLES]
    for tracker in TRACKERS:
        read += [*getattr(tracker, "url_variables", ()), *getattr(tracker, "token_variables", ())]

    assert [name for name in read if f"`{name}`" not in PAGE] == []


def test_it_has_each_key_of_the_defaults_file():
    stated = {name for name in rows(section(PAGE, "## Files")) if re.fullmatch(r"\w+", name)}

    assert stated == set(Defaults.__struct_fields__)
