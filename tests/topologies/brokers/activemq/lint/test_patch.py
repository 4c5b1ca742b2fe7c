"""The diff of a user's files: `patch` applies it, and lint then finds what is left for their hands alone."""

import subprocess

import pytest

from onemaster.core.text import read_text
from onemaster.topologies.brokers.activemq.lint.linter import lint
from onemaster.topologies.brokers.activemq.lint.patch import Source, patch
from onemaster.topologies.brokers.activemq.xml.reader import read_config
from support.activemq_files import DATA_SOURCE, KAHADB, LEASE, write_config

MYSQL = DATA_SOURCE.format("jdbc:mysql://db.example/amq?useSSL=false&amp;x=é")
POSTGRESQL = DATA_SOURCE.format("jdbc:postgresql://db.example/amq")
RESUMING = "<ioExceptionHandler>\n\t<leaseLockerIOExceptionHandler/>\n</ioExceptionHandler>"
IGNORING = "<ioExceptionHandler><defaultIOExceptionHandler ignoreAllErrors='true'/></ioExceptionHandler>"
UNSAFE = {
    "unchecked": {"adapter": KAHADB.format("")},
    "many": {
        "adapter": KAHADB.format("useLock='false' journalDiskSyncStrategy = 'periodic'"),
        "broker": 'brokerName="größe" deleteAllMessagesOnStartup="true"',
    },
    "row-lock": {"adapter": '<jdbcPersistenceAdapter dataSource="#db"/>', "beside": POSTGRESQL},
    "named-row-lock": {
        "adapter": '<jdbcPersistenceAdapter dataSource="#db"><locker><database-locker/></locker>'
        "</jdbcPersistenceAdapter>",
        "beside": MYSQL,
    },
    "lease": {"adapter": LEASE.format("", ""), "beside": MYSQL},
    "resuming": {"adapter": LEASE.format("", ""), "beside": MYSQL, "inside": RESUMING},
    "ignoring": {"adapter": LEASE.format("", ""), "beside": MYSQL, "inside": IGNORING},
}


def patch_of(*paths):
    return patch([Source(path.name, read_text(path), {}) for path in paths])


def applied(*paths):
    found = patch_of(*paths)
    subprocess.run(["patch", "-p0"], input=found.diff.encode(), cwd=paths[0].parent, check=True)
    return found, [read_config(str(path), {}) for path in paths]


@pytest.mark.parametrize("start", ["", '<?xml version="1.0"\n encoding="UTF-8"?>\n'])
@pytest.mark.parametrize("case", UNSAFE)
def test_applied_it_leaves_nothing_to_find(tmp_path, case, start):
    path = write_config(tmp_path, **UNSAFE[case])
    path.write_text(start + path.read_text().rstrip())
    assert lint([read_config(str(path), {})]).findings
    found, configs = applied(path)
    assert "hunter2" not in found.diff
    report = lint(configs)
    assert report.findings == []
    assert not [note for note in report.notes if "DB-" in note.message]
    assert patch_of(path).diff == ""


def test_nodes_with_one_name_get_a_lease_each_under_its_own(tmp_path):
    paths = [write_config(tmp_path, **UNSAFE["row-lock"], name=name) for name in ("a.xml", "b.xml")]
    found, configs = applied(*paths)
    assert [each.locking.locker.value.holder.value for each in configs] == ["node-1", "node-2"]
    assert found.by_hand == ()


def test_one_file_says_that_the_other_nodes_need_other_names(tmp_path):
    assert "leaseHolderId" in patch_of(write_config(tmp_path, **UNSAFE["lease"])).by_hand[0]


def test_what_only_the_user_knows_is_left_to_them(tmp_path):
    found = patch_of(write_config(tmp_path, '<kahaDB directory="data" lockKeepAlivePeriod="2000"/>'))
    assert found.diff == ""
    assert "is relative" in found.by_hand[0]


def test_a_bean_is_left_as_it_is(tmp_path):
    bean = """<bean class="org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter">
      <property name="directory" value="/mnt/shared/kahadb"/></bean>"""
    found = patch_of(write_config(tmp_path, bean))
    assert found.diff == ""
    assert "lockKeepAlivePeriod" in found.by_hand[0]
