"""Each case gives the whole list of findings, so a rule that fires where it should not fails too."""

import re
from pathlib import Path

import pytest

from onemaster.fixtures.catalog.requirements import REQUIREMENTS
from onemaster.topologies.brokers.activemq.lint.linter import RULES
from support.lint_cases import CLOCK, ERRORS, JOBS, LEASE_LOCKER, POSTGRESQL, SOUND, WARNINGS, cases, handler

PAGE = Path(__file__).parents[5] / "docs" / "lint.md"


@pytest.mark.parametrize(("rule", "build"), cases(ERRORS))
def test_error_fails(lint, xml, rule, build):
    outcome = lint(*build(xml))
    assert (outcome.fired, outcome.code) == ([f"error {rule}"], 1)
    assert outcome.findings[0]["requirement"] in REQUIREMENTS
    assert outcome.findings[0]["fix"]


@pytest.mark.parametrize(("rule", "build"), cases(WARNINGS))
def test_warning_does_not_fail(lint, xml, rule, build):
    outcome = lint(*build(xml))
    assert (outcome.fired, outcome.code) == ([f"warning {rule}"], 0)
    assert outcome.findings[0]["requirement"] in REQUIREMENTS


@pytest.mark.parametrize("build", SOUND.values(), ids=SOUND)
def test_sound_set_up_has_no_finding(lint, xml, build):
    outcome = lint(*build(xml))
    assert (outcome.fired, outcome.code, outcome.json["verdict"]) == ([], 0, "pass")


def test_every_rule_has_a_case_and_a_row_in_the_docs():
    documented = dict(re.findall(r"^\| `([a-z-]+)` \| ([A-Z]+-\d+)", PAGE.read_text(), re.MULTILINE))
    assert documented == {rule.name: rule.requirement for rule in RULES}
    assert set(ERRORS) | set(WARNINGS) | {"row-lock-stops-vacuum"} == set(documented)


def test_lease_and_row_lock_do_not_exclude_each_other(lint, xml):
    assert lint(xml.lease(), xml.jdbc()).fired == ["error lock-unshared", "error row-lock"]


def test_kahadb_never_renews_a_lease_by_default(lint, xml):
    outcome = lint(xml.kahadb("", LEASE_LOCKER, inside=handler("jDBCIOExceptionHandler")))
    assert outcome.fired == [
        "error file-store-database-lock",
        "error lease-lapses",
        "error lease-without-handler",
    ]


def test_default_stores_of_two_names_are_two_stores(lint, xml):
    pair = [xml.broker("", broker=f'brokerName="{name}" dataDirectory="/mnt"') for name in "ab"]
    [finding] = [each for each in lint(*pair).findings if each["rule"] == "store-unshared"]
    assert "/mnt/a/KahaDB" in finding["message"]
    assert "/mnt/b/KahaDB" in finding["message"]


def test_a_default_store_under_the_hosts_name_is_each_nodes_own(lint, xml):
    node = xml.broker("", broker='useLocalHostBrokerName="true" dataDirectory="/mnt"')
    assert (
        lint(node).fired
        == lint(node, node).fired[::2]
        == ["error file-lock-unchecked", "error store-unshared"]
    )


def test_scheduler_on_a_database_names_a_requirement_that_runs_there(lint, xml):
    pair = [xml.lease(broker=f'brokerName="{name}" dataDirectory="/mnt" {JOBS}') for name in "ab"]
    assert [each["requirement"] for each in lint(*pair).findings] == ["MSG-5"]


def test_scheduler_beside_a_database_is_noted(lint, xml):
    broker = f'brokerName="a" dataDirectory="/opt" {JOBS}'
    outcome = lint(*(xml.lease(locker=f'{CLOCK} leaseHolderId="{each}"', broker=broker) for each in "12"))
    assert outcome.fired == []
    assert "/opt/a/scheduler must be on a shared mount" in outcome.notes


def test_a_scheduler_folder_away_from_a_file_store_is_noted(lint, xml):
    def notes(folder):
        return lint(xml.kahadb(broker=f'{JOBS} schedulerDirectory="{folder}"')).notes

    assert "/var/jobs must be on a shared mount" in notes("/var/jobs")
    assert notes("/mnt/mq/jobs") == ""


def test_the_set_up_in_the_docs_has_no_finding(lint):
    example = re.search(r"```xml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    assert lint(example, example.replace("node-a", "node-b")).fired == []


def test_a_row_lock_on_postgresql_stops_vacuum(lint, xml):
    both = ["error row-lock", "warning row-lock-stops-vacuum"]
    assert lint(xml.jdbc(url=POSTGRESQL)).fired == both
    assert lint(xml.jdbc("", "<adapter><postgresql-jdbc-adapter/></adapter>", url="${url}")).fired == both
    assert lint(xml.lease(url=POSTGRESQL)).fired == []
    assert lint(xml.jdbc('useLock="false"', url=POSTGRESQL)).fired == ["error locking-off"]


def test_a_lease_with_no_room_for_mysqls_whole_seconds_is_noted(lint, xml):
    def notes(allowed, **rest):
        return lint(xml.lease(locker=f'maxAllowableDiffFromDBTime="{allowed}"', **rest)).notes

    assert "has 998 ms left" in notes(2001)
    assert notes(2000) == notes(2001, url=POSTGRESQL) == ""


def test_a_database_on_the_nodes_own_host_is_noted(lint, xml):
    assert "own host" in lint(xml.lease(url="jdbc:mysql://localhost:3306/mq")).notes
    assert "own host" not in lint(xml.lease(url="jdbc:mysql://localhost.invalid/mq")).notes


def test_a_handler_that_resumes_is_noted_and_is_no_finding(lint, xml):
    result = lint(xml.lease(inside=handler("leaseLockerIOExceptionHandler")))
    assert "stopStartConnectors=true (the default)" in result.notes
    assert result.code == 0
