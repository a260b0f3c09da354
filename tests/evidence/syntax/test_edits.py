"""Which edits are inert, and which functions an edit makes into targets."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from agentops.evidence.syntax import fingerprint, is_code, is_inert, only_versions_differ, targets

GO = "package a\n"
INERT = [
    ("a.py", "x = 1", "# why\n\nx = (1)  # noqa\n"),
    ("a.py", "def f():\n  pass", 'def f():\n    """Doc."""'),
    ("a.py", "f('a\"', u'b', 0XFF, 1.)", 'f(\n"a\\"", "b", 0xff, 1.0,\n)'),
    ("a.py", "x = f'a {b!r} c'", 'x = ("a " f"{b!r}"\n " c")'),
    ("a.py", "a; b", "a\nb"),
    ("a.py", "for a, b in c, d: yield a, b", "for (a, b) in (c, d):\n  yield (a, b)"),
    ("a.py", "with a as b, c: d", "with (\n a as b,\n c,\n): d"),
    ("a.py", "import b, a\nfrom c import e, d", "import a\nimport b\nfrom c import (d, e)"),
    ("a.py", "def f(a, *b, c=1): d = a", "from e import E\ndef f(a: 'E', *b: int, c: int = 1) -> E: d: int = a"),
    ("a.py", "x = y", "import typing as t\nT = t.TypeVar('T')\nif t.TYPE_CHECKING: import z\nx = t.cast(T, y)"),
    ("a.py", "def f(a): b", "from typing import overload\n@overload\ndef f(a: int): ...\ndef f(a): b"),
    ("a.py", "class A: x = 1", "import typing as t\nT = t.TypeVar('T')\nclass A(t.Generic[T]):\n y: T\n x: int = 1"),
    ("a.py", "@property\ndef f(a): b", "@property\ndef f(a) -> int: b"),
    ("a.py", "x = 1\ny = '''\n'''", "\ufeffx = 1\r\ny = '''\r\n'''"),
    ("a.pyi", "x: int", "x: str"),
    ("a.d.ts", "export const a: 1", "export const b: 2"),
    ("a.js", "f('a', {'b': .50}, x => x, new A)", 'f("a", {b: 0.5,}, (x) => (x), new A(),); // c'),
    ("a.js", "a && (b && c); for(;;) d", "(a && b) && c\nfor (;;) d;"),
    ("a.js", "import b from 'b'\nimport {d, c} from 'a'", "import {c, d} from 'a'\nimport b from 'b'"),
    ("a.jsx", "<a b='c'>d e <f/></a>", '<a b="c">\n  d\n  e{" "}\n  <f />\n</a>'),
    ("a.ts", "function f(a, b) { return a.c }", "function f<T>(a: T, b?: 1): T { return (a as any)!.c }"),
    ("a.ts", "import {a} from 'a'; a()", "import {a, type B, C} from 'a'; export type D = C; interface E {}; a<B>()"),
    ("a.ts", "class A { b = 1; c() {} }", "abstract class A implements I { private readonly b: 1 = 1; public c() {} }"),
    ("a.ts", "await f(a)", "await f<T>(a)"),
    ("a.go", GO + 'import "b"\nimport "a"\nvar x = T{1}', GO + 'import (\n"a"\n"b"\n)\n// X.\nvar x = T{\n(1),\n}'),
    ("a.go", GO + "func f() (int) { a(); b() }", GO + "func f() int {\n\ta()\n\tb()\n}\n"),
    (
        "a.rs",
        "use b::{d, c}; use a::e; fn f() { g(|x| { x }) }",
        "use a::e; use b::{c, d}; /// F\nfn f() { g(|x| x,) }",
    ),
    ("a.rs", "fn f() { match a { b => return, }; m!(a) }", "fn f() { match a { b => { return; } }; m!(a,) }"),
    ("a.rs", "fn f() {}", "fn f() {}\n#[cfg(test)]\nmod tests { #[test] fn t() {} }"),
    ("a.rb", "a\nb", "a  \n\nb\n"),
    ("a.py", None, '"""Doc."""\n# comment'),
    ("a.ts", "export interface A {}\nexport {}", None),
    ("doc.go", None, "// Package a.\npackage a\n"),
]
REAL = [
    ("a.py", "if a:\n  b\n  c", "if a:\n  b\nc"),
    ("a.py", "(a + b) * c", "a + b * c"),
    ("a.py", "(a ^ b) & c", "a ^ b & c"),
    ("a.py", "(a < b) < c", "a < b < c"),
    ("a.py", "x = (a)", "x = (a,)"),
    ("a.py", "(a) = x", "(a,) = x"),
    ("a.py", "x[a]", "x[a,]"),
    ("a.py", "assert a, b", "assert (a, b)"),
    ("a.py", "f(a, b)", "f((a, b))"),
    ("a.py", "x = ['a', 'b']", "x = ['a' 'b']"),
    ("a.py", "x = '\\n'", "x = r'\\n'"),
    ("a.py", "x = '{a}'", "x = f'{a}'"),
    ("a.py", "x = 'a'", "x = b'a'"),
    ("a.py", "x = 1", "x = 1.0"),
    ("a.py", "x = f'{a=}'", "x = f'{a = }'"),
    ("a.py", "x = '''a\nb'''", "x = '''a\n\nb'''"),
    ("a.py", "match a:\n case b: c", "match a:\n case (b,): c"),
    ("a.py", "def f(a, b): c", "def f(a, *, b): c"),
    ("a.py", "def f(): c", "async def f(): c"),
    ("a.py", "#!/usr/bin/python2\na", "#!/usr/bin/python3\na"),
    ("a.py", "a", "# coding: latin-1\na"),
    ("a.py", "a", "import plugin\na"),
    ("a.py", "from a import x\nfrom b import x\nx()", "from b import x\nfrom a import x\nx()"),
    ("a.py", "import a\nb()\nimport c", "import c\nb()\nimport a"),
    ("a.py", "import typing as t, a\na.b()", "import typing as t\nif t.TYPE_CHECKING: import a\na.b()"),
    ("a.py", "from sql import cast\nx = cast(a, b)", "from sql import cast\nx = cast(c, b)"),
    ("a.py", "@dataclass\nclass A: x = 1", "@dataclass\nclass A: x: int = 1"),
    ("a.py", "class A(Model): x: int", "class A(Model): x: str"),
    ("a.py", "@app.get('/')\ndef f(a: int): b", "@app.get('/')\ndef f(a: str): b"),
    ("a.py", "import typer\ndef f(a: int): b\ntyper.run(f)", "import typer\ndef f(a: str): b\ntyper.run(f)"),
    ("a.py", "from typing import *\nR = Literal['a']", "from typing import *\nR = Literal['b']"),
    ("a.py", "LIMIT = 1", "LIMIT = 2"),
    ("a.js", "function f() { return a }", "function f() { return\na }"),
    ("a.js", "a;\n(b)", "a\n(b)"),
    ("a.js", "if (a) b()", "if (a); b()"),
    ("a.js", "for (a;;) b", "for (;a;) b"),
    ("a.js", "f = () => ({a: 1})", "f = () => {a: 1}"),
    ("a.js", "f = () => ({a})", "f = () => {a}"),
    ("a.js", "(a?.b).c", "a?.b.c"),
    ("a.js", "[, a] = b", "[a] = b"),
    ("a.js", "f((a, b))", "f(a, b)"),
    ("a.js", "a && (b || c)", "a && b || c"),
    ("a.js", "x = `a b`", "x = `a  b`"),
    ("a.js", "x = `a ${b} c`", "x = `a ${b}  c`"),
    ("a.js", "a", "'use strict'; a"),
    ("a.js", "import 'a'; import 'b'", "import 'b'; import 'a'"),
    ("a.jsx", "<a>b <c/></a>", "<a>b\n<c/></a>"),
    ("a.ts", "enum A { b, c }", "enum A { c, b }"),
    ("a.ts", "class A { constructor(a: B) {} }", "class A { constructor(private a: B) {} }"),
    ("a.ts", "@Injectable() class A { constructor(a: B) {} }", "@Injectable() class A { constructor(a: C) {} }"),
    ("a.ts", "x = {readonly: 1, abstract}", "x = {abstract: 1, readonly}"),
    ("a.ts", "export {a} from 'a'", "export type {a} from 'a'"),
    ("a.go", GO + "var a int", "//go:build linux\n\n" + GO + "var a int"),
    ("a.go", GO + "//go:embed a\nvar a string", GO + "//go:embed b\nvar a string"),
    ("a.go", GO + '// int a;\nimport "C"', GO + '// int b;\nimport "C"'),
    ("a.go", GO + "func Example() {\n// Output:\n// a\n}", GO + "func Example() {\n// Output:\n// b\n}"),
    ("a.go", GO + "func f() { for a();; {} }", GO + "func f() { for ;;a() {} }"),
    ("a.rs", "fn f() { a }", "fn f() { a; }"),
    ("a.rs", "fn f(a: u8) {}", "fn f(a: u16) {}"),
    ("a.rs", "struct A;", "#[derive(Clone)] struct A;"),
    ("a.rs", "fn f() { (a.b)() }", "fn f() { a.b() }"),
    ("a.rs", "fn f() { m!(a == (b,)) }", "fn f() { m!(a == (b)) }"),
    ("a.rs", "macro_rules! m { ($($a:tt),*) => {} }", "macro_rules! m { ($($a:tt);*) => {} }"),
    ("a.rs", "#[cfg(not(test))] fn f() { a }", "#[cfg(not(test))] fn f() { b }"),
    ("tests/a.rs", "#[test] fn f() { a }", "#[test] fn f() { b }"),
    ("a.py", "def f(:\n  a", "def f(:\n  a # b"),
    ("a.rb", "a", " a"),
    ("py.typed", None, ""),
    ("a.py", "a()", None),
]


def encoded(text):
    return None if text is None else text.encode() + b"\n"


@pytest.mark.parametrize(("path", "before", "after"), INERT)
def test_an_inert_edit(path, before, after):
    assert is_inert(path, encoded(before), encoded(after))


@pytest.mark.parametrize(("path", "before", "after"), REAL)
def test_a_change_of_behaviour_is_not_inert(path, before, after):
    assert not is_inert(path, encoded(before), encoded(after))


def test_what_a_real_formatter_does_is_inert():
    content = Path(subprocess.__file__).read_bytes()
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length=50", "-"]
    formatted = subprocess.run(command, input=content, capture_output=True, check=True).stdout
    assert formatted != content
    assert fingerprint("a.py", formatted) == fingerprint("a.py", content)


@pytest.mark.parametrize(("path", "comment"), [("a.py", b"#"), ("a.ts", b"//")])
def test_a_file_that_is_not_utf8_is_read(path, comment):
    assert is_inert(path, b"x = '\xe9'\n", b"x = '\xe9' " + comment + b" caf\xe9\n")
    assert not is_inert(path, b"x = '\xe9'\n", b"x = '\xe8'\n")


def test_code_is_told_by_its_suffix_or_its_first_line():
    paths = ["a.PY", "a.java", "a.vue", "a.d.ts", "a.json", "a.yaml", "a.css", "a.html", "README"]
    assert [path for path in paths if is_code(path, b"a")] == paths[:4]
    assert is_code("bin/tool", b"#!/usr/bin/env bash\n")


@pytest.mark.parametrize(
    ("path", "template", "expected"),
    [
        ("a.py", '__version__ = "%s"', True),
        ("a.ts", "export const VERSION: string = '%s';", True),
        ("a.go", GO + 'const Version = "v%s"', True),
        ("a.rs", 'pub const VERSION: &str = "%s";', True),
        ("a.rb", "module A\n  VERSION = '%s'\nend", True),
        ("a.py", 'MIN_TLS_VERSION = "%s"', False),
        ("a.py", 'def f():\n  version = "%s"', False),
        ("a.py", '__version__ = "%s"\nlimit = %s', False),
    ],
)
def test_a_version_bump(path, template, expected):
    before, after = (encoded(template.replace("%s", version)) for version in ("1.2", "1.3"))
    assert only_versions_differ(path, before, after) is expected


F, G = "def f():\n  return 1\n", "def g():\n  return 2\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "names"),
    [
        ("a.py", F, "import os\nX = 1\n" + F + G, ["g"]),
        ("a.py", F + G, G + F, []),
        ("a.py", "import os\nX = 1\n" + F + G, F, []),
        ("a.py", "X = 1\nX = 2\n", "X = 1\n", [""]),
        ("a.py", "X = 1\n" + F, "X = 2\n" + F, [""]),
        ("a.py", "check()\n" + F, F, [""]),
        ("a.py", F, "@cache\n" + F, ["f"]),
        ("a.py", F, F + "if __name__ == '__main__':\n  f()", []),
        ("a.py", F, F + "def g(): raise NotImplementedError\ndef h(): ...", []),
        ("a.py", F, "def f(): pass", ["f"]),
        ("a.py", "class A:\n def f(s):\n  def g(): a\n  b", "class A:\n def f(s):\n  def g(): c\n  b", ["A.f.g"]),
        ("a.py", "def f(a=1): g(lambda: 1)", "def f(a=1): g(lambda: 2)", ["f"]),
        ("a.js", "app.get('/a', () => a())", "app.get('/a', () => b())", ['app.get("/a")']),
        ("a.js", "export const f = () => a.map(x => 1)", "export const f = () => a.map(x => 2)", ["f"]),
        ("a.js", "const f = () => 1\nconst g = () => 2", "const g = () => 2\nconst f = () => 1", []),
        ("a.ts", None, "class A { constructor() {}; get b() { return 1 }; c = () => 2 }", ["A.b", "A.c"]),
        ("a.go", GO, GO + "func (c *Cart[T]) Total() int { return 1 }", ["Cart.Total"]),
        ("a.rs", "", "impl<T> A<T> { fn f() -> u8 { 1 } }\n#[test] fn t() { a() }", ["A.f"]),
        ("a.rs", "", "fn f() -> Unknown { g() }", ["f"]),
        ("a.rs", "#[derive(Clone)] struct A;\n#[inline] fn f() {}", "", []),
        ("a.java", "class A {}", "class B {}", [""]),
        ("a.py", F, F + "def (", [""]),
        ("a.json", "1", "2", []),
    ],
)
def test_the_targets_of_an_edit(path, before, after, names):
    found = targets(path, encoded(before), encoded(after), "/mark")
    assert [target.name for target in found if not target.stub] == names


@pytest.mark.parametrize("content", [b"x = " + b"[" * 5000 + b"]" * 5000, b"x = 1\n" * 200_000], ids=["deep", "huge"])
def test_a_file_past_the_limits_is_probed_as_a_whole(content):
    [target] = targets("a.py", None, b"def f(): return 1\n" + content, "/mark")
    assert [probe.how for probe in target.probes] == ["whole file"]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", b"def f(text):\n    log.debug('%s', text)\n"),
        ("a.js", b"const f = (ms) => new Promise((done) => setTimeout(done, ms));\n"),
    ],
)
def test_a_new_function_that_only_logs_or_sleeps_is_a_stub(path, code):
    assert [bool(target.stub) for target in targets(path, None, code, "/mark") if target.name == "f"] == [True]


@pytest.mark.parametrize(
    ("path", "code", "is_ignored"),
    [
        ("a.py", "def f(a<, b: str = 'and'>):\n  'Joins with b.'\n  return a", True),
        ("a.py", "class A:\n  def f(self<, *, b=1>): return self.a", True),
        ("a.js", "function f(a<, b = 1>) { return a }", True),
        ("a.js", "const f = ({a<, b = 1>}) => { return a }", True),
        ("a.ts", "export function f(a: number<, b?: number>) { return a }", True),
        ("a.py", "def f(a<, b=1>): return f'{a}<{b}>'", False),
        ("a.py", "def f(a<, b=1>): return g(**locals())", False),
        ("a.py", "def f(a<, b, _c=1, d=Depends(e)>): return a", False),
        ("a.py", "class A(B):\n  def f(self<, b=1>): return self.a", False),
        ("a.py", "@route\ndef f(a<, b=1>): return a", False),
        ("a.js", "function f(a<, b = 1>) { return {a<, b>} }", False),
        ("a.ts", "class A { constructor(a: number<, private b = 1>) { g(a) } }", False),
    ],
)
def test_a_new_option_that_is_never_read_is_a_stub(path, code, is_ignored):
    """The change adds what is between angle brackets."""
    before, after = (re.sub(r"<(.*?)>", kept, code).encode() for kept in ("", r"\1"))
    assert any(target.stub for target in targets(path, before, after, "/mark")) == is_ignored


def test_a_function_whose_result_cannot_be_written_down_panics():
    found = targets("a.rs", None, b"fn f() -> Unknown { h() }\nfn g() -> u8 { 1 }\n", "/mark")
    assert [probe.how for target in found for probe in target.probes] == ["panic", "early return", "wrong value"]
