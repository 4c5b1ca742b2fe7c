import pytest

from onemaster.core.errors import SetupError
from onemaster.reports.verdicts.expectations import Expectation, compare, read_expectations

CHOICES = {"requirement": ["DB-1", "DB-3"], "topology": ["db-lock"], "check": ["single_master", "no_loss"]}
ENTRY = """\
[[expect]]
requirement = "DB-1"
topology = "db-lock"
check = "single_master"
when = "always"
reason = "Known – see the tracker"
"""  # noqa: RUF001
KNOWN = Expectation("DB-1", "db-lock", "single_master", "always", "Known – see the tracker")  # noqa: RUF001


def read(tmp_path, content):
    path = tmp_path / "known.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_expectations(path, CHOICES)


@pytest.mark.parametrize(
    "content",
    [
        ENTRY,
        "format = 1\n" + ENTRY,
        ENTRY.replace("\n", "\r\n").encode("utf-8-sig"),
        ENTRY.encode("utf-16"),
        ENTRY.replace("DB-1", " db-1 ").replace("always", "Always").replace("check", "Check"),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, content):
    assert read(tmp_path, content) == [KNOWN]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (
            ENTRY.replace("single_master", "single-master"),
            "item 1: check: .* Did you mean single_master.*no_loss",
        ),
        (ENTRY + ENTRY.replace("always", "often"), "item 2: when: .* always, sometimes"),
        (ENTRY.replace("reason", "why"), "no key 'why'. Choose from"),
        (ENTRY.rpartition("reason")[0], "reason: is missing"),
        (ENTRY.replace('"DB-1"', "1"), "requirement, item 1: must be text"),
        (ENTRY.replace("[[expect]]", "[expect]"), "double brackets"),
        (ENTRY.replace("[[expect]]", "[[expected]]"), "no key 'expected'"),
        (ENTRY.replace('"db-lock"', "db-lock"), "not valid TOML.*line 3"),
        (ENTRY.encode("utf-16")[:-1], "known.toml: is not text"),
        ("format = 2\n", "format 2"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 2_000_000, "limit of 1 MiB"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_its_cause_and_place(tmp_path, content, complaint):
    with pytest.raises(SetupError, match=complaint):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("when", "failed", "expected", "unexpected", "unmet"),
    [
        ("always", ["single_master"], True, [], 0),
        ("always", [], False, [], 1),
        ("always", ["single_master", "no_loss"], False, ["no_loss"], 0),
        ("sometimes", [], False, [], 0),
        ("sometimes", ["single_master"], True, [], 0),
    ],
)
def test_the_gate(when, failed, expected, unexpected, unmet):
    gate = compare([Expectation("DB-1", "db-lock", "single_master", when, "why")], failed)
    assert (gate.expected_failure, gate.unexpected, len(gate.unmet)) == (expected, unexpected, unmet)


@pytest.mark.parametrize(
    ("scenario", "covered"), [(None, True), ("test_x", True), ("test_x[cut]", True), ("test_x[stall]", False)]
)
def test_an_entry_can_name_a_scenario_or_one_variant(scenario, covered):
    entry = Expectation("DB-3", "db-lock", "no_loss", "always", "why", scenario)
    assert entry.covers("DB-3", "db-lock", "test_x[cut]") == covered
    assert not entry.covers("DB-1", "db-lock", "test_x[cut]")


def test_lists_stand_for_each_combination(tmp_path):
    entry = ENTRY.replace('"DB-1"', '["DB-1", "db-3"]').replace(
        '"single_master"', '["single_master", "no_loss"]'
    )
    assert [(each.requirement, each.check) for each in read(tmp_path, entry)] == [
        ("DB-1", "single_master"),
        ("DB-1", "no_loss"),
        ("DB-3", "single_master"),
        ("DB-3", "no_loss"),
    ]


@pytest.mark.parametrize(
    ("written", "words"),
    [("[]", "must not be empty"), ('["DB-1", 2]', "must be text"), (str(["DB-1"] * 1001), "more than 1000")],
    ids=["empty", "mixed", "long"],
)
def test_a_wrong_list_is_refused(tmp_path, written, words):
    with pytest.raises(SetupError, match=f"item 1: .*{words}"):
        read(tmp_path, ENTRY.replace('"DB-1"', written))
