"""Each case gives the whole list of findings, so a rule that fires where it should not fails too."""

import re
from pathlib import Path

import pytest

from onemaster.fixtures.requirements import REQUIREMENTS
from onemaster.topologies.activemq.lint import RULES

PAGE = Path(__file__).parents[2] / "docs" / "lint.md"
B = 'brokerName="b"'
K = 'lockKeepAlivePeriod="5000"'
CLOCK = 'maxAllowableDiffFromDBTime="1000"'
JOBS = 'schedulerSupport="true"'
FILE_LOCKER = '<locker><shared-file-locker lockAcquireSleepInterval="1000"/></locker>'
LEASE_LOCKER = f'<locker><lease-database-locker dataSource="#ds" {CLOCK}/></locker>'
MEMORY_JOBS = (
    '<jobSchedulerStore><bean class="org.apache.activemq.broker.scheduler.memory.InMemoryJobSchedulerStore"/>'
    "</jobSchedulerStore>"
)
SLAVE = 'masterConnectorURI="tcp://master.invalid:61616"'


def handler(tag):
    return f"<ioExceptionHandler><{tag}/></ioExceptionHandler>"


def tables(attributes):
    return f"<statements><statements {attributes}/></statements>"


def multi(xml, outer, *inner):
    entries = "".join(
        f"<filteredKahaDB><persistenceAdapter><kahaDB {each}/></persistenceAdapter></filteredKahaDB>"
        for each in inner
    )
    stores = f"<filteredPersistenceAdapters>{entries}</filteredPersistenceAdapters>"
    return xml.broker(f'<mKahaDB directory="/mnt/mq" {outer}>{stores}</mKahaDB>')


def jobs(xml, name, more=""):
    return xml.kahadb(broker=f'brokerName="{name}" {JOBS} {more}')


ERRORS = {
    "lease-lapses": {
        "the defaults": lambda x: [x.lease("", CLOCK)],
        "equal periods": lambda x: [x.lease('lockKeepAlivePeriod="10000"')],
        "never renewed": lambda x: [x.lease('lockKeepAlivePeriod="0"')],
        "a negative period": lambda x: [x.lease('lockKeepAlivePeriod="-1"')],
        "an interval that the locker discards": lambda x: [
            x.lease('lockAcquireSleepInterval="60000"', CLOCK)
        ],
    },
    "lease-shared-identity": {
        "one name": lambda x: [x.lease(), x.lease()],
        "no names": lambda x: [x.lease(broker=""), x.lease(broker="")],
        "an id that is the other's name": lambda x: [
            x.lease(),
            x.lease(locker=f'{CLOCK} leaseHolderId="a"', broker=B),
        ],
        "names that the broker makes equal": lambda x: [
            x.lease(broker='brokerName="mq 1"'),
            x.lease(broker='brokerName="mq_1"'),
        ],
        "the first and third": lambda x: [x.lease(), x.lease(broker=B), x.lease()],
    },
    "lease-without-handler": {
        "none": lambda x: [x.lease(inside="")],
        "one in a comment": lambda x: [x.lease(inside=f"<!-- {x.HANDLER} -->")],
        "the default one": lambda x: [x.lease(inside=handler("defaultIOExceptionHandler"))],
        "one that ignores SQL": lambda x: [
            x.lease(inside=handler('leaseLockerIOExceptionHandler ignoreSQLExceptions="true"'))
        ],
        "one that ignores all": lambda x: [
            x.lease(inside=handler('leaseLockerIOExceptionHandler ignoreAllErrors="true"'))
        ],
        "one that resumes blindly": lambda x: [
            x.lease(
                inside=handler(
                    'defaultIOExceptionHandler ignoreSQLExceptions="false" stopStartConnectors="true"'
                )
            )
        ],
    },
    "row-lock": {
        "by default": lambda x: [x.jdbc()],
        "by name": lambda x: [x.jdbc(K, "<locker><database-locker/></locker>")],
        "SQL Server's": lambda x: [x.jdbc(K, "<locker><transact-database-locker/></locker>")],
    },
    "file-lock-unchecked": {
        "by default": lambda x: [x.kahadb("")],
        "with a locker": lambda x: [x.kahadb('lockKeepAlivePeriod="0"', FILE_LOCKER)],
        "no adapter": lambda x: [x.broker("", broker='dataDirectory="/mnt/mq"')],
        "mKahaDB, set on the inner store": lambda x: [multi(x, "", K)],
        "mKahaDB, whose inner store locks": lambda x: [multi(x, f'useLock="false" {K}', "")],
    },
    "file-lock-outside-store": {
        "the old delay setting": lambda x: [x.kahadb(f'{K} databaseLockedWaitDelay="500"')],
        "JDBC with no folder": lambda x: [x.jdbc(K, FILE_LOCKER)],
    },
    "file-store-database-lock": {"a lease": lambda x: [x.kahadb(K, LEASE_LOCKER, inside=x.HANDLER)]},
    "locking-off": {
        "KahaDB": lambda x: [x.kahadb('useLock="false"')],
        "JDBC": lambda x: [x.jdbc('useDatabaseLock="false"')],
        "a lease": lambda x: [x.lease('useLock="0"', inside="")],
        "mKahaDB": lambda x: [multi(x, 'useLock="false"', 'useLock="false"')],
    },
    "lock-unshared": {
        "other tables": lambda x: [x.lease(), x.lease(broker=B, nested=tables('lockTableName="L2"'))],
    },
    "store-unshared": {
        "other folders": lambda x: [x.kahadb(), x.kahadb(directory="/mnt/mq/other")],
        "other ends of unknown folders": lambda x: [
            x.kahadb(directory="${d}/a"),
            x.kahadb(directory="${d}/b"),
        ],
        "other kinds": lambda x: [x.kahadb(), x.lease()],
        "other tables": lambda x: [x.lease(), x.lease(broker=B, nested=tables('messageTableName="M2"'))],
        "other inner folders": lambda x: [
            multi(x, K, 'directory="/mnt/a"'),
            multi(x, K, 'directory="/mnt/b"'),
        ],
    },
    "scheduler-unshared": {
        "two names": lambda x: [jobs(x, name, 'dataDirectory="/mnt/mq"') for name in "ab"],
        "two names, unknown folder": lambda x: [jobs(x, name, 'dataDirectory="${data}"') for name in "ab"],
        "two folders": lambda x: [jobs(x, "a", f'schedulerDirectory="/mnt/{each}"') for each in "ab"],
        "on one node only": lambda x: [jobs(x, "a", 'schedulerDirectory="/mnt/jobs"'), x.kahadb()],
        "in memory": lambda x: [x.kahadb(broker=JOBS, inside=MEMORY_JOBS)],
    },
    "deletes-on-startup": {"true": lambda x: [x.kahadb(broker='deleteAllMessagesOnStartup="TRUE"')]},
    "sync-off": {
        "the old flag": lambda x: [x.kahadb(f'{K} enableJournalDiskSyncs="false"')],
        "never": lambda x: [x.kahadb(f'{K} journalDiskSyncStrategy="never"')],
        "periodic": lambda x: [x.kahadb(f'{K} journalDiskSyncStrategy="PERIODIC"')],
        "an inner store": lambda x: [multi(x, K, "", 'journalDiskSyncStrategy="never"')],
    },
    "persistence-off": {
        "the flag": lambda x: [x.kahadb("", broker='persistent="false"')],
        "the adapter": lambda x: [x.broker("<memoryPersistenceAdapter/>")],
    },
    "pure-master-slave": {
        "the attribute": lambda x: [x.kahadb("", broker=SLAVE)],
        "the service": lambda x: [
            x.kahadb("", inside='<services><masterConnector password="x"/></services>')
        ],
        "with its master": lambda x: [x.kahadb("", directory="/own"), x.kahadb("", broker=SLAVE)],
    },
}

WARNINGS = {
    "lease-shared-identity": {
        "one file with no name": lambda x: [x.lease(broker="")],
        "names that differ in case": lambda x: [x.lease(), x.lease(broker='brokerName="A"')],
    },
    "lease-local-clock": {
        "by default": lambda x: [x.lease(locker="")],
        "too wide": lambda x: [x.lease(locker='maxAllowableDiffFromDBTime="5001"')],
    },
    "file-lock-outside-store": {"JDBC with a folder": lambda x: [x.jdbc('directory="/mnt/mq"', FILE_LOCKER)]},
    "slave-gives-up": {
        "a file lock": lambda x: [x.kahadb(K, '<locker><shared-file-locker failIfLocked="true"/></locker>')],
        "a lease": lambda x: [x.lease(locker=f'{CLOCK} handleStartException="true"')],
    },
    "store-unshared": {
        "a relative folder": lambda x: [x.kahadb(directory="data/kahadb")],
        "an embedded database": lambda x: [x.lease(url="jdbc:derby:mq;create=true")],
        "two addresses": lambda x: [x.lease(), x.lease(broker=B, url="jdbc:mysql://other.invalid/mq")],
    },
    "scheduler-unshared": {
        "one file, under its name": lambda x: [jobs(x, "a", 'dataDirectory="/mnt/mq"')],
        "in the installation": lambda x: [jobs(x, "a", 'schedulerDirectory="${activemq.data}/jobs"')],
        "relative": lambda x: [jobs(x, "a", 'schedulerDirectory="jobs"')],
        "away from the store": lambda x: [
            jobs(x, "a", 'dataDirectory="/opt/mq"'),
            jobs(x, "a", 'schedulerDirectory="/opt/mq/a/scheduler"'),
        ],
    },
    "pure-master-slave": {
        "no takeover": lambda x: [x.kahadb(broker=f'{SLAVE} shutdownOnMasterFailure="true"')]
    },
}

SOUND = {
    "a file lock": lambda x: [x.kahadb()],
    "a file lock checked less often than polled": lambda x: [x.kahadb(K, FILE_LOCKER)],
    "a file-locked pair with one name": lambda x: [x.kahadb(), x.kahadb()],
    "one folder spelled two ways": lambda x: [x.kahadb(), x.kahadb(directory="/mnt//mq/./kahadb/")],
    "a Windows share": lambda x: [x.kahadb(directory=r"\\filer\mq"), x.kahadb(directory="//filer/mq")],
    "a Windows drive": lambda x: [x.kahadb(directory=r"Z:\mq")],
    "mKahaDB": lambda x: [multi(x, K, "", 'useLock="false"')],
    "mKahaDB whose inner store locks": lambda x: [multi(x, 'useLock="false"', K)],
    "a strategy that outranks the old flag": lambda x: [
        x.kahadb(f'{K} journalDiskSyncStrategy="always" enableJournalDiskSyncs="false"')
    ],
    "index syncs off": lambda x: [x.kahadb(f'{K} enableIndexDiskSyncs="false"')],
    "flags spelled out": lambda x: [
        x.kahadb(f'{K} useLock="true"', broker='persistent="true" deleteAllMessagesOnStartup="false"')
    ],
    "a lease": lambda x: [x.lease()],
    "a lease just long enough": lambda x: [x.lease('lockKeepAlivePeriod="9000"')],
    "a leased pair": lambda x: [x.lease(), x.lease(broker=B)],
    "one name with two ids": lambda x: [x.lease(locker=f'{CLOCK} leaseHolderId="{each}"') for each in "12"],
    "one database with other options": lambda x: [
        x.lease(),
        x.lease(broker=B, url="jdbc:mysql://db.invalid/mq"),
    ],
    "one table prefix": lambda x: [
        x.lease(broker=f'brokerName="{each}"', nested=tables('tablePrefix="T_"')) for each in "ab"
    ],
    "stopOnError": lambda x: [x.lease(f'{K} stopOnError="true"', inside="")],
    "the older handler": lambda x: [x.lease(inside=handler("jDBCIOExceptionHandler"))],
    "a handler that stops the broker": lambda x: [
        x.lease(inside=handler('defaultIOExceptionHandler ignoreSQLExceptions="false"'))
    ],
    "a scheduler folder": lambda x: [jobs(x, "a", 'schedulerDirectory="/jobs"')],
    "one scheduler folder": lambda x: [jobs(x, name, 'schedulerDirectory="/mnt/jobs"') for name in "ab"],
    "one name and one data folder": lambda x: [jobs(x, "a", 'dataDirectory="/mnt/mq"')] * 2,
    "no scheduler": lambda x: [x.kahadb(broker=f'brokerName="{each}" dataDirectory="/opt"') for each in "ab"],
}


def cases(table):
    return [
        pytest.param(rule, build, id=f"{rule}: {name}")
        for rule, group in table.items()
        for name, build in group.items()
    ]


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
    assert set(ERRORS) | set(WARNINGS) == set(documented)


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


def test_scheduler_on_a_database_names_a_requirement_that_runs_there(lint, xml):
    pair = [xml.lease(broker=f'brokerName="{name}" dataDirectory="/mnt" {JOBS}') for name in "ab"]
    assert [each["requirement"] for each in lint(*pair).findings] == ["MSG-5"]


@pytest.mark.parametrize("build", [lambda x, k: x.lease(k), lambda x, k: x.kahadb(k)])
def test_following_the_fix_clears_the_finding(lint, xml, build):
    [finding] = lint(build(xml, "")).findings
    setting = re.search(r'lockKeepAlivePeriod="\d+"', finding["fix"])[0]
    assert lint(build(xml, setting)).fired == []


def test_scheduler_beside_a_database_is_noted(lint, xml):
    broker = f'brokerName="a" dataDirectory="/opt" {JOBS}'
    outcome = lint(*(xml.lease(locker=f'{CLOCK} leaseHolderId="{each}"', broker=broker) for each in "12"))
    assert outcome.fired == []
    assert "/opt/a/scheduler must be on a shared mount" in outcome.notes


def test_the_set_up_in_the_docs_has_no_finding(lint):
    example = re.search(r"```xml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    assert lint(example, example.replace("node-a", "node-b")).fired == []


def test_missing_timeout_is_noted(lint, xml):
    bare = "jdbc:mysql://db.invalid/mq"
    assert "time-out" in lint(xml.lease(url=bare)).notes
    assert "time-out" in lint(xml.lease(url=f"{bare}?socketTimeout=0")).notes
    assert lint(xml.lease(url=bare, locker=f'{CLOCK} queryTimeout="3"')).notes == ""
    assert lint(xml.lease()).notes == ""


def test_a_handler_that_resumes_is_noted_and_is_no_finding(lint, xml):
    result = lint(xml.lease(inside=handler("leaseLockerIOExceptionHandler")))
    assert "stopStartConnectors=true (the default)" in result.notes
    assert result.code == 0
