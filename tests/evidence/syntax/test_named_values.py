import pytest

from agentops.evidence.syntax import constants, targets, without_imports


@pytest.mark.parametrize(
    ("path", "before", "after", "name", "broken"),
    [
        ("a.py", "LIMIT = 10", "LIMIT: int = 10_000", "LIMIT", "LIMIT: int = 10\n"),
        ("a.py", "class A:\n  debug = False", "class A:\n  debug = True", "A.debug", "debug = False"),
        ("a.py", "TTL = timedelta(days=1)", "TTL = timedelta(days=90)", "TTL", "TTL = timedelta(days=1)"),
        ("a.py", "RATES = {'de': 19}", "RATES = {'de': 0}", "RATES", "RATES = {'de': 19}"),
        ("a.py", "ROLES = ['admin']", "ROLES = ['admin', 'guest']", "ROLES", "ROLES = None"),
        ("a.py", "", "RETRIES = 3", "RETRIES", "RETRIES = 4"),
        ("a.js", "export const ROLE = 'admin'", "export const ROLE = 'guest'", "ROLE", "ROLE = 'admin'"),
        ("a.js", "exports.MAX = 1", "exports.MAX = 9", "MAX", "MAX = 1"),
        ("a.ts", "class A { max = 1 }", "class A { max = 9 }", "A.max", "max = 1"),
        ("a.go", "package a\nconst Max = 1", "package a\nconst Max = 9", "Max", "Max = 1"),
        ("a.rs", "const MAX: u8 = 1;", "const MAX: u8 = 9;", "MAX", "u8 = 1"),
    ],
)
def test_a_changed_constant_is_broken(path, before, after, name, broken):
    [constant] = constants(path, f"{before}\n".encode(), f"{after}\n".encode())
    assert constant.name == name
    assert broken.encode() in constant.probe.broken


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "__version__ = '1.0'", "__version__ = '1.1'"),
        ("a.py", "CACHE_VERSION = 3", "CACHE_VERSION = 4"),
        ("a.py", "HELP = 'Show the total'", "HELP = 'Print the total'"),
        ("a.py", "Mode = Literal['a']", "Mode = Literal['a', 'b']"),
        ("a.py", "log = getLogger('a')", "log = getLogger(__name__)"),
        ("a.py", "A = ['x', 'y']", 'A = ("y", "x")'),
        ("a.py", "if WINDOWS:\n  A = 1", "if WINDOWS:\n  A = 2"),
        ("a.py", "def f():\n  a = 1", "def f():\n  a = 2"),
        ("a.js", "const MAX = 1000000", "const MAX = 1_000_000"),
        ("a.js", "const b = require('./b')", "const b = require('./c')"),
        ("a.js", "const a = { f() { return 1 } }", "const a = { f() { return 2 } }"),
    ],
)
def test_what_no_test_could_tell_apart_is_left_alone(path, before, after):
    assert constants(path, f"{before}\n".encode(), f"{after}\n".encode()) == []


@pytest.mark.parametrize(
    ("path", "code", "is_empty"),
    [
        ("a.py", "class A:\n  'Exports.'", True),
        ("a.js", "export class A {}", True),
        ("a.go", "package a\ntype A struct{}", True),
        ("a.rs", "pub struct A;", True),
        ("a.py", "class A(Exception):\n  pass", False),
        ("a.js", "class A extends Error {}", False),
        ("a.go", "package a\ntype A struct{ n int }", False),
    ],
)
def test_a_type_with_no_base_and_no_member_is_a_stub(path, code, is_empty):
    assert any(target.stub for target in targets(path, None, f"{code}\n".encode(), "/mark")) == is_empty


def test_to_export_a_name_is_no_use_of_it():
    assert without_imports("a.js", b"module.exports.fold = fold;\nexports.on = true;").strip() == b"exports.on = true;"
