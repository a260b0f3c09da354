import pytest

from agentops.evidence.syntax import references

TAX = b"def tax(): return 1\ndef rate(): return 2\n"
JS_TAX = b"export function tax() {}\nexport function rate() {}\n"
LOSSES = [
    references.loss("src/shop/old.py", b"def main(): pass\n", None),
    references.loss("src/shop/json.py", b"def main(): pass\n", None),
    references.loss("src/shop/price.py", b"def price(): pass\n", None),
    references.loss("src/shop/tax.py", TAX, TAX.splitlines()[0]),
    references.loss("lib/old/index.ts", b"export const a = 1\n", None),
    references.loss("lib/tax.js", JS_TAX, JS_TAX.splitlines()[0]),
]


@pytest.mark.parametrize(
    ("path", "content", "missing"),
    [
        ("src/shop/a.py", "import shop.old", "src/shop/old.py"),
        ("src/shop/a.py", "def f():\n  from . import old", "src/shop/old.py"),
        ("src/shop/b/a.py", "from ..tax import rate", "rate"),
        ("src/shop/a.py", "from shop import tax\ntax.rate()", "rate"),
        ("src/shop/tax.py", "def tax(): return rate()", "rate"),
        ("pyproject.toml", '[project.scripts]\nshop = "shop.old:main"', "src/shop/old.py"),
        ("lib/a.ts", "import {a} from './old/index.js'", "lib/old/index.ts"),
        ("lib/b/a.js", "const { tax, rate } = require('../tax')", "rate"),
        ("lib/a.js", "import * as all from './tax.js'\nall.rate()", "rate"),
        ("src/shop/a.py", "import json", None),
        ("src/shop/a.py", "from shop import price", None),
        ("src/shop/a.py", "try:\n  import shop.old\nexcept ImportError:\n  pass", None),
        ("src/shop/a.py", "from other.tax import rate\n# import shop.old", None),
        ("src/shop/tax.py", "def tax(rate): return rate", None),
        ("lib/a.js", "import {tax as rate} from './tax.js'\n// import './old'", None),
        ("app/a.js", "import './old'", None),
    ],
)
def test_a_use_of_what_is_deleted_is_found(path, content, missing):
    assert references.first_missing(path, content.encode(), LOSSES) == missing


@pytest.mark.parametrize("successor", ["src/shop/old/a.py", "shop/old.py", "src/shop/old.pyx"])
def test_a_module_that_is_still_imported_by_the_same_name_is_no_loss(successor):
    assert references.not_replaced(LOSSES[:1], [successor]) == []
