import re

import msgspec
from msgspec import inspect

from agentops.events.ledger import TYPES
from agentops.store.event import Actor, Body
from tests.docs.pages import REFERENCE, rows, section

PAGE = (REFERENCE / "events.md").read_text(encoding="utf-8")


def parts(kind):
    """A type and all the types inside it."""
    yield kind
    if isinstance(kind, inspect.StructType):
        inside = [field.type for field in kind.fields]
    elif isinstance(kind, inspect.UnionType):
        inside = kind.types
    elif isinstance(kind, inspect.CollectionType):
        inside = [kind.item_type]
    elif isinstance(kind, inspect.DictType):
        inside = [kind.value_type]
    else:
        inside = []
    for each in inside:
        yield from parts(each)


def stored_structs():
    """Each event type and each object inside one, by its heading on the page."""
    every = [part for top in inspect.multi_type_info([Actor, *TYPES.values()]) for part in parts(top)]
    structs = [each for each in every if isinstance(each, inspect.StructType)]
    return {each.cls.type if issubclass(each.cls, Body) else each.cls.__name__: each for each in structs}


def default(field):
    if field.required:
        return "required"
    value = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return f"`{msgspec.json.encode(value).decode()}`"


def test_it_has_each_type_and_each_nested_object():
    assert set(re.findall(r"(?m)^### (.+)$", PAGE)) == set(stored_structs())


def test_it_has_each_field_with_its_default():
    for heading, struct in stored_structs().items():
        stated = {name: cells[1] for name, cells in rows(section(PAGE, f"### {heading}")).items()}

        assert stated == {field.encode_name: default(field) for field in struct.fields}, heading


def test_its_index_has_each_type():
    index = PAGE.partition("\n## ")[0]

    assert set(re.findall(r"\]\(#([\w-]+)\)", index)) == set(TYPES)
