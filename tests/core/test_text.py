"""Every file that a user writes takes the same forms."""

import gzip
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from onemaster.broker_ref.errors import Refusal
from onemaster.broker_ref.settings import read_config
from onemaster.core.errors import SetupError
from onemaster.core.text import read_text
from onemaster.fixtures.schedules.schedule import read_schedule
from onemaster.reports.verdicts.expectations import read_expectations
from onemaster.topologies.brokers.described import read_driver
from support.driver_files import STORED

WORD = "Größe"
FORMS = {
    **{
        name: lambda text, name=name: text.encode(name)
        for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1")
    },
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
}
FILES = {
    "schedule": (
        f'note = "{WORD}"\ntopology = "db-lock"\n[[fault]]\nkind = "kill"\nat = 0\nlasts = 1\n',
        lambda path: read_schedule(path).note,
    ),
    "expectations": (
        f'[[expect]]\nrequirement = "a"\ntopology = "b"\ncheck = "c"\nwhen = "always"\nreason = "{WORD}"\n',
        lambda path: read_expectations(path, {})[0].reason,
    ),
    "driver": (STORED.read_text().replace('"described"', f'"{WORD}"'), lambda path: read_driver(path).name),
    "broker": (f'brokerName = "{WORD}"\n', lambda path: read_config(path)["brokerName"]),
    "activemq.xml": (
        f'<broker xmlns="http://activemq.apache.org/schema/core"\n dataDirectory="{WORD}"/>\n',
        lambda path: re.search(r'Directory="(.*)"', read_text(path))[1],
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("sort", FILES)
def test_each_sort_of_file_reads_alike_in_each_form(tmp_path, sort, form):
    text, read = FILES[sort]
    (tmp_path / "file").write_bytes(FORMS[form](text))
    assert read(tmp_path / "file") == WORD


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text(st.characters(exclude_categories=["Cc", "Cs", "Cf"]), max_size=30))
def test_utf_8_is_never_taken_for_something_else(tmp_path, value):
    """A password may look like any amount of noise."""
    (tmp_path / "file").write_text(text := f'password = "{value}"\n', "utf-8")
    assert read_text(tmp_path / "file") == text


def test_bytes_that_are_no_text_are_refused(tmp_path):
    (tmp_path / "file").write_bytes(bytes(range(256)))
    with pytest.raises(SetupError, match="file: is not text"):
        read_text(tmp_path / "file")


@pytest.mark.parametrize("content", ["{", "[1]", "3"])
def test_settings_in_json_must_be_an_object(tmp_path, content):
    (tmp_path / "broker.json").write_text(content)
    with pytest.raises(Refusal, match=r"broker\.json: cannot be read as a JSON object"):
        read_config(tmp_path / "broker.json")
