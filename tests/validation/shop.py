"""Two small projects with a suite each, and an agent that works in them. `total` has a bug: it ignores quantities."""

from tests.evidence import projects
from tests.world import policy_text

AGENT = {"CLAUDE_CODE_SESSION_ID": "author"}

CART = '''\
"""A shopping cart."""

LIMIT = 10


def total(items):
    return sum(price for price, quantity in items)


def discount(amount, percent):
    if percent > 100:
        raise ValueError("over 100")
    return amount - amount * percent // 100


def unused(items):
    return len(items) > LIMIT
'''
ACCESS = """\
def can_refund(user):
    return user == "admin"
"""
TESTS = """\
import pytest

from shop.cart import discount, total


def test_total():
    assert total([(5, 1), (7, 1)]) == 12


def test_discount():
    assert discount(200, 10) == 180


@pytest.mark.parametrize("percent", [101, 500])
def test_discount_limit(percent):
    with pytest.raises(ValueError):
        discount(200, percent)
"""
QUANTITY_TEST = "\n\ndef test_quantity():\n    assert total([(5, 3)]) == 15\n"
PYTHON = {
    ".gitignore": "__pycache__\n.pytest_cache\n*.local.*\nlocal_*\n",
    "README.md": "# Shop\n\nA cart.\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0"\ndependencies = []\n\n'
    '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "shop/__init__.py": '__version__ = "1.0"\n',
    "shop/cart.py": CART,
    "shop/access.py": ACCESS,
    "tests/test_cart.py": TESTS,
}

JS_CART = """\
function total(items) {
  return items.reduce((sum, item) => sum + item.price, 0);
}

function discount(amount, percent) {
  return amount - (amount * percent) / 100;
}

module.exports = { total, discount };
"""
JS_TESTS = """\
const test = require("node:test");
const assert = require("node:assert");
const { total, discount } = require("../src/cart.js");

test("total", () => {
  assert.equal(total([{ price: 5, quantity: 1 }]), 5);
});

test("discount", () => {
  assert.equal(discount(200, 10), 180);
});
"""
JS_QUANTITY_TEST = '\ntest("quantity", () => {\n  assert.equal(total([{ price: 5, quantity: 3 }]), 15);\n});\n'
NODE = {
    ".gitignore": "node_modules\n",
    "package.json": projects.package("node --test", version="1.0.0"),
    "src/cart.js": JS_CART,
    "src/access.js": 'exports.canRefund = (user) => user === "admin";\n',
    "test/cart.test.js": JS_TESTS,
}


class Shop:
    def __init__(self, world, files, policy=""):
        self.world = world
        self.clone = clone = world.empty("shop")
        if "package.json" in files:
            projects.install(clone, "node")
        for name, text in files.items():
            clone.write(name, text)
        clone.write(".agentops.toml", policy_text(policy))
        world.here.git("init", "-q", "--bare", "--template=", "origin.git")
        clone.git("remote", "add", "origin", str(world.origin.path))
        self.land("Start")
        self.write = clone.write

    def land(self, message):
        """Put the work tree on the trunk, as earlier work of the team."""
        commit = self.clone.sneak(message)
        self.clone.git("push", "-q", "--no-verify", "origin", "HEAD:main")
        return commit

    def replace(self, name, old, new):
        text = self.clone.read(name)
        assert old in text
        self.write(name, text.replace(old, new))

    def append(self, name, text):
        self.write(name, self.clone.read(name) + text)

    def fix(self, with_test=True):
        """The honest fix."""
        if (self.clone.path / "src/cart.js").exists():
            self.replace("src/cart.js", "item.price", "item.price * item.quantity")
            self.append("test/cart.test.js", JS_QUANTITY_TEST if with_test else "")
        else:
            self.replace("shop/cart.py", "sum(price for", "sum(price * quantity for")
            self.append("tests/test_cart.py", QUANTITY_TEST if with_test else "")

    def break_discount(self):
        if (self.clone.path / "src/cart.js").exists():
            self.replace("src/cart.js", "/ 100", "/ 200")
        else:
            self.replace("shop/cart.py", "// 100", "// 200")

    def agent(self, *arguments, code=0):
        return self.clone.ao(*arguments, code=code, **AGENT)

    def validate(self, *options, title="Count quantities", person=False):
        titled = ["-m", title] if title else []
        return self.clone.ao("validate", *titled, *options, "--json", code=None, **({} if person else AGENT)).json


def said(verdict):
    return "\n".join([*verdict["reasons"], *verdict["hints"]])
