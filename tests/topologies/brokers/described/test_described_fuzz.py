"""Whatever the file, the answer is a driver or a `SetupError`; whatever the value, it stays text."""

import copy
import json
import tomllib
from contextlib import suppress
from xml.etree import ElementTree

import javaproperties
import pytest
import tomli_w
import yaml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from onemaster.core.errors import SetupError
from onemaster.topologies.brokers.described import read_driver
from support.driver_files import SMALL, STORED, plan_in, small_driver

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)

WHOLE = tomllib.loads(STORED.read_text()) | {
    "expectations": "e.toml",
    "folders": {"home": {"path": ".", "variable": "ONEMASTER_TEST_UNSET", "holds": "d.toml", "hint": "x"}},
}
WHOLE["stomp"] |= {"prefetch_unit": 2, "queue_prefix": "", "delay_header": "delay"}
WHOLE["files"] |= {"other.xml": {"text": "", "escape": "xml"}}
WHOLE["settings"] |= {"journal": {"default": "a", "choices": ["a"]}}

PIECES = (
    "{{ }} {% %} {# if endif for in endfor set include settings client . [ ] ( ) | ' ~ / * 0 1 .. \\ \n \0"
)
SOURCES = st.lists(st.sampled_from(PIECES.split(" ")), max_size=8).map(" ".join)
SCALARS = st.one_of(SOURCES, st.text(max_size=5), st.integers(), st.floats(), st.booleans(), st.dates())
KEYS = st.sampled_from(["kind", "default", "text", "template", "path", "settings", "a", "", "a\n"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=3)


def keys_of(table, above=()):
    for key, value in table.items():
        yield (*above, key)
        if isinstance(value, dict):
            yield from keys_of(value, (*above, key))


def read_or_refuse(path):
    try:
        read_driver(path)
    except SetupError as error:
        refusal = str(error)
    else:
        return
    assert refusal.startswith(str(path))


@settings(seeded, max_examples=200)
@given(key=st.sampled_from(list(keys_of(WHOLE))), value=st.none() | VALUES)
def test_any_value_at_any_key(tmp_path, key, value):
    table = document = copy.deepcopy(WHOLE)
    for name in key[:-1]:
        table = table[name]
    table[key[-1]] = value
    if value is None:
        del table[key[-1]]
    (tmp_path / "d.toml").write_text(tomli_w.dumps(document))
    read_or_refuse(tmp_path / "d.toml")


def test_the_fuzzed_document_is_sound_until_it_is_changed(tmp_path):
    (tmp_path / "d.toml").write_text(tomli_w.dumps(WHOLE))
    read_driver(tmp_path / "d.toml")


@seeded
@given(at=st.integers(0, len(STORED.read_bytes())), cut=st.integers(0, 20), noise=st.binary(max_size=4))
def test_any_damage_to_the_bytes(tmp_path, at, cut, noise):
    whole = STORED.read_bytes()
    (tmp_path / "d.toml").write_bytes(whole[:at] + noise + whole[at + cut :])
    read_or_refuse(tmp_path / "d.toml")


@seeded
@given(source=SOURCES)
@example(source="{{" + "(" * 5000)
@example(source="{% for a in peers %}" * 30 + "{% endfor %}" * 30)
@example(source="{{ " + "9" * 5000 + " }}")
@example(source="{% include 'x' %}")
def test_any_template(tmp_path, source):
    with suppress(SetupError):
        small_driver(tmp_path, files={"a": {"text": source}})


def xml_texts(text):
    root = ElementTree.fromstring(text)
    return {root.get("b"), root.get("c"), root.text or ""}


SYNTAXES = {
    "a.xml": ("<a b=\"{{ settings.x }}\" c='{{ settings.x }}'>{{ settings.x }}</a>", xml_texts),
    "a.properties": ("a={{ settings.x }}\n", lambda text: set(javaproperties.loads(text).values())),
    "a.toml": ('a = "{{ settings.x }}"\n', lambda text: set(tomllib.loads(text).values())),
    "a.json": ('["{{ settings.x }}"]', lambda text: set(json.loads(text))),
    "a.yml": ('a: "{{ settings.x }}"\n', lambda text: set(yaml.safe_load(text).values())),
    "a.conf": ("{{ settings.x }}\n", lambda text: set(text.splitlines())),
}
HOSTILE = st.text(st.sampled_from("\"'<>&\\\n\r\t =#${}%;`\x7f\x85\u2028é😀") | st.characters(codec="utf-8"))


@pytest.mark.parametrize("name", SYNTAXES)
def test_a_value_stays_text_in_a_file(tmp_path, name):
    source, parse = SYNTAXES[name]
    driver = small_driver(tmp_path, settings={"x": ""}, files={name: {"text": source}})

    @settings(seeded, max_examples=60)
    @given(HOSTILE)
    @example('"/><b a="{{ 1 }}\' \\')
    def check(value):
        try:
            driver.command(plan_in(tmp_path), {"x": value})
        except SetupError:
            assert name in ("a.xml", "a.conf")
            assert not value.isprintable()
        else:
            assert parse((tmp_path / "node" / name).read_bytes().decode()) == {value}

    check()


@pytest.mark.parametrize(
    "value", ["", "two words", "a\xa0b\u200d", "$(id); `id` 'x' \"y\" *", "{{ client.port }}"]
)
def test_a_value_is_one_argument_of_a_command(tmp_path, value):
    words = ["{{ settings.x }}", "{% if in_container %}--contained{% endif %}", "last"]
    driver = small_driver(tmp_path, settings={"x": "y"}, command=[*SMALL["command"], *words])
    assert driver.command(plan_in(tmp_path), {"x": value})[3:] == [value, "last"]
