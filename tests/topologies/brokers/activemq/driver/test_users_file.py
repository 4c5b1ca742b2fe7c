import pytest

from onemaster.core.errors import SetupError
from onemaster.core.options import Given
from onemaster.topologies.brokers.choice import BrokerChoice
from support.activemq_files import DATA_SOURCE, KAHADB, LEASE, write_config

URL = "jdbc:mysql://db.example/amq"


def chosen(*files, **settings):
    return BrokerChoice(
        Given(
            {
                "--broker-config": list(map(str, files)),
                "--broker-set": [f"{k}={v}" for k, v in settings.items()],
            }
        )
    )


def lease(folder, adapter="", locker="", url=URL, **more):
    return write_config(folder, LEASE.format(adapter, locker), beside=DATA_SOURCE.format(url), **more)


def names(choice):
    return [topology.name for topology in choice.imported.topologies]


def test_what_a_file_leaves_out_gets_activemqs_default_and_not_the_suites(tmp_path):
    choice = chosen(lease(tmp_path))
    assert names(choice) == ["lease-db"]
    assert choice.overrides == {
        "brokerName": "amq",
        "lockKeepAlivePeriod": "30000",
        "lockAcquireSleepInterval": "10000",
        "maxAllowableDiffFromDBTime": "0",
        "useLock": "true",
        "ioExceptionHandler": "defaultIOExceptionHandler",
        "stopStartConnectors": "false",
        "resumeCheckSleepPeriod": "5000",
        "socketTimeout": "0",
        "schedulerSupport": "false",
        "schedulerPlace": "by-name",
    }


def test_the_store_locker_and_handler_are_taken(tmp_path):
    handler = (
        '<ioExceptionHandler><leaseLockerIOExceptionHandler ignoreAllErrors="YES"/></ioExceptionHandler>'
    )
    locker = 'lockAcquireSleepInterval="0x1000" queryTimeout="3"'
    file = lease(tmp_path, 'lockKeepAlivePeriod="900"', locker, f"{URL}?socketTimeout=1", inside=handler)
    taken = chosen(file).overrides
    assert (taken["lockKeepAlivePeriod"], taken["lockAcquireSleepInterval"]) == ("900", "4096")
    assert (taken["ioExceptionHandler"], taken["ignoreAllErrors"]) == (
        "leaseLockerIOExceptionHandler",
        "true",
    )
    assert taken["queryTimeout"] == "3"
    assert taken["socketTimeout"] == "1"


def test_a_lease_handler_reopens_the_ports_unless_the_file_says_not(tmp_path):
    def taken(attribute, **settings):
        handler = f"<ioExceptionHandler><leaseLockerIOExceptionHandler {attribute}/></ioExceptionHandler>"
        return chosen(lease(tmp_path, inside=handler), **settings).overrides.get("stopStartConnectors")

    assert (taken(""), taken('stopStartConnectors="false"')) == ("true", "false")
    assert taken("", ioExceptionHandler="defaultIOExceptionHandler") is None


def test_the_topology_is_inferred(tmp_path):
    assert names(chosen(write_config(tmp_path, KAHADB.format("")))) == ["shared-file", "shared-nfs"]
    row_lock = '<jdbcPersistenceAdapter dataSource="#db"/>'
    assert names(chosen(write_config(tmp_path, row_lock, beside=DATA_SOURCE.format(URL)))) == ["db-lock"]


@pytest.mark.parametrize(
    ("attribute", "name", "value"),
    [
        ('useLock="false"', "useLock", "false"),
        ('enableJournalDiskSyncs="false"', "journalDiskSyncStrategy", "never"),
        ('journalDiskSyncStrategy="Periodic"', "journalDiskSyncStrategy", "periodic"),
    ],
)
def test_an_unsafe_setting_is_carried_into_the_run(tmp_path, attribute, name, value):
    assert chosen(write_config(tmp_path, KAHADB.format(attribute))).overrides[name] == value


@pytest.mark.parametrize(
    ("strategy", "flag", "taken"), [("always", "false", "never"), ("never", "true", "always")]
)
def test_the_later_of_two_sync_settings_wins(tmp_path, strategy, flag, taken):
    adapter = (
        '<bean class="org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter">'
        f'<property name="journalDiskSyncStrategy" value="{strategy}"/>'
        f'<property name="enableJournalDiskSyncs" value="{flag}"/></bean>'
    )
    assert chosen(write_config(tmp_path, adapter)).overrides["journalDiskSyncStrategy"] == taken


def test_it_says_what_it_replaced_and_ignored_and_never_a_password(tmp_path):
    inside = '<transportConnectors><transportConnector uri="tcp://0.0.0.0:61616"/></transportConnectors>\n<plugins/>'
    said = "\n".join(chosen(lease(tmp_path, inside=inside)).imported.remarks)
    assert "replaced with the sandbox's: transportConnectors (line 6), dataSource (line 3)" in said
    assert "ignored: plugins (line 7)" in said
    assert "hunter2" not in said
    assert "db.example" not in said


@pytest.mark.parametrize(
    ("brokers", "holders", "expected"),
    [
        (["amq"], [None], {"brokerName": "amq"}),
        (["${host}"], [None], {"brokerName": "{node}"}),
        (["amq"], ["one"], {"brokerName": "amq", "leaseHolderId": "{node}"}),
        (["a", "b"], [None, None], {"brokerName": "{node}"}),
        (["a", "A"], [None, None], {"brokerName": "a"}),
        (["${host}", "a", "a"], [None] * 3, {"brokerName": "a"}),
        (["a", "b"], ["same", "same"], {"brokerName": "{node}", "leaseHolderId": "same"}),
    ],
)
def test_names_are_shared_in_the_run_just_where_they_are_in_the_files(tmp_path, brokers, holders, expected):
    files = [
        lease(
            tmp_path,
            "",
            f'leaseHolderId="{id}"' if id else "",
            broker=f'brokerName="{name}"',
            name=f"{n}.xml",
        )
        for n, (name, id) in enumerate(zip(brokers, holders, strict=True))
    ]
    taken = chosen(*files).overrides
    assert {name: taken[name] for name in ("brokerName", "leaseHolderId") if name in taken} == expected


def test_scheduler_folders_that_differ_stay_apart(tmp_path):
    def node(name, folder):
        broker = f'schedulerSupport="true" schedulerDirectory="{folder}"'
        return write_config(tmp_path, KAHADB.format(""), broker=broker, name=name)

    assert chosen(node("a", "/mnt/s"), node("b", "/mnt/s")).overrides["schedulerPlace"] == "shared"
    assert chosen(node("a", "/mnt/s"), node("b", "/mnt/t")).overrides["schedulerPlace"] == "private"


@pytest.mark.parametrize(
    ("store", "attributes", "place"),
    [
        (None, 'schedulerDirectory="/var/lib/activemq/scheduler"', "private"),
        (None, 'schedulerDirectory="/usr/share/activemq/scheduler"', "private"),
        (None, 'schedulerDirectory="/mnt/shared/${host}/scheduler"', "private"),
        (None, 'schedulerDirectory="scheduler"', "private"),
        (None, 'dataDirectory="${activemq.data}"', "private"),
        (None, "", "private"),
        (None, 'schedulerDirectory="/mnt/shared/scheduler"', "shared"),
        (None, r'schedulerDirectory="\\filer\mq\scheduler"', "shared"),
        (None, 'dataDirectory="/nfs/mq"', "by-name"),
        (None, 'dataDirectory="/nfs/mq" useLocalHostBrokerName="true"', "private"),
        ("/mnt/mq/kahadb", 'schedulerDirectory="/mnt/mq/scheduler"', "shared"),
        ("/mnt/mq/kahadb", 'schedulerDirectory="/mnt/local/scheduler"', "private"),
        ("/var/mq/kahadb", 'dataDirectory="/var/lib/activemq"', "private"),
        ("/kahadb", 'schedulerDirectory="/scheduler"', "private"),
        ("/mnt/mq/kahadb", 'dataDirectory="${activemq.data}"', "private"),
        ("${activemq.data}/kahadb", 'dataDirectory="${activemq.data}"', "by-name"),
    ],
)
@pytest.mark.parametrize("count", [1, 2])
def test_a_schedulers_folder_is_shared_only_on_a_sign_and_that_is_said(
    tmp_path, store, attributes, place, count
):
    broker = f'schedulerSupport="true" {attributes}'
    if store:
        file = write_config(tmp_path, f'<kahaDB directory="{store}"/>', broker=broker)
    else:
        file = lease(tmp_path, broker=broker)
    choice = chosen(*[file] * count)
    assert choice.overrides["schedulerPlace"] == place
    [said] = [each for each in choice.imported.remarks if "the scheduler's folder" in each]
    assert ("is each node's own" in said) == (place == "private")
    assert "--broker-set=schedulerPlace=" in said


def test_the_user_can_say_that_the_scheduler_is_on_and_where(tmp_path):
    file = lease(tmp_path, broker='schedulerSupport="${jobs}" schedulerDirectory="/jobs"')
    assert chosen(file, schedulerSupport="true").overrides["schedulerPlace"] == "private"
    told = chosen(file, schedulerSupport="true", schedulerPlace="shared")
    assert told.overrides["schedulerPlace"] == "shared"
    assert "replaced by --broker-set: schedulerSupport, schedulerPlace" in told.imported.remarks


def test_a_scheduler_that_is_purged_keeps_nothing(tmp_path):
    store = '<kahaDBJobScheduler directory="/mnt/shared/jobs" purgeStoreOnStartup="true"/>'
    inside = f"<jobSchedulerStore>{store}</jobSchedulerStore>"
    file = lease(tmp_path, broker='schedulerSupport="true"', inside=inside)
    assert chosen(file).overrides["schedulerPlace"] == "memory"


@pytest.mark.parametrize("count", [1, 2])
def test_nodes_named_after_their_hosts_get_names_of_their_own(tmp_path, count):
    file = lease(tmp_path, broker='useLocalHostBrokerName="true"')
    assert chosen(*[file] * count).overrides["brokerName"] == "{node}"


@pytest.mark.parametrize(
    ("url", "taken", "said"),
    [
        (f"{URL}?socketTimeout=60000", "60000", "also limits the wait to connect"),
        ("jdbc:postgresql://db.example/amq?socketTimeout=4", "4000", "replaced: PostgreSQL"),
        ("jdbc:postgresql://db.example/amq?socketTimeout=4000", "0", "4000000 ms, too long to wait for"),
        (f"{URL}?socketTimeout=${{t}}", "0", "is not known"),
        ("jdbc:mariadb://db.example/amq", "0", "64 KiB"),
        ("jdbc:mysql://127.0.0.1/amq", "0", "own host"),
    ],
)
def test_the_data_sources_own_time_out_is_taken(tmp_path, url, taken, said):
    choice = chosen(lease(tmp_path, locker='queryTimeout="3"', url=url))
    assert choice.overrides["socketTimeout"] == taken
    assert said in "\n".join(choice.imported.remarks)


def test_a_row_locks_session_limit_is_the_files_or_is_said_not_to_be(tmp_path):
    def row_lock(url, **settings):
        adapter = '<jdbcPersistenceAdapter dataSource="#db"/>'
        choice = chosen(write_config(tmp_path, adapter, beside=DATA_SOURCE.format(url)), **settings)
        return choice.overrides.get("lockSessionTimeout"), [
            each for each in choice.imported.remarks if "wait_timeout" in each
        ]

    assert "after 31 s of silence" in row_lock(URL)[1][0]
    assert "after 3 s of silence" in row_lock(URL, lockKeepAlivePeriod="2000")[1][0]
    assert row_lock(URL, lockSessionTimeout="5000") == ("5000", [])
    assert row_lock(f"{URL}?sessionVariables=wait_timeout=45") == ("45000", [])
    postgresql = "jdbc:postgresql://db.example/amq?options=-c%20idle_in_transaction_session_timeout="
    assert row_lock(f"{postgresql}1min") == row_lock(f"{postgresql}60000") == ("60000", [])


def test_what_is_assumed_of_the_store_and_of_the_rest_of_the_file_is_said(tmp_path):
    inner = '<persistenceAdapter><kahaDB journalMaxFileLength="1mb"/></persistenceAdapter>'
    adapter = (
        '<mKahaDB directory="data" lockKeepAlivePeriod="${k:-1}"><filteredPersistenceAdapters>'
        f"<filteredKahaDB>{inner}</filteredKahaDB></filteredPersistenceAdapters></mKahaDB>"
    )
    choice = chosen(write_config(tmp_path, adapter, beside='<import resource="more.xml"/>'))
    said = "\n".join(choice.imported.remarks)
    assert choice.overrides["lockKeepAlivePeriod"] == "0"
    for words in (
        "replaced: mKahaDB (line 3) with one KahaDB",
        "ignored: journalMaxFileLength (line 3)",
        "import (line 6)",
        "this file's default for ${k}",
        "assumed: data is one folder for all nodes",
        "is relative",
    ):
        assert words in said


def test_a_pool_that_does_not_commit_is_refused(tmp_path):
    source = DATA_SOURCE.format(URL).replace(
        "</bean>", '<property name="defaultAutoCommit" value="false"/></bean>'
    )
    with pytest.raises(SetupError, match=r"never commits.*A run would hide this"):
        chosen(write_config(tmp_path, LEASE.format("", ""), beside=source)).overrides  # noqa: B018


def test_broker_set_fills_a_placeholder_and_outranks_the_file(tmp_path):
    file = write_config(tmp_path, KAHADB.format('lockKeepAlivePeriod="${period}" useLock="false"'))
    with pytest.raises(SetupError, match=r"activemq\.xml:3: .*--broker-set=lockKeepAlivePeriod=VALUE"):
        chosen(file).overrides  # noqa: B018
    taken = chosen(file, lockKeepAlivePeriod="700", useLock="true").overrides
    assert (taken["lockKeepAlivePeriod"], taken["useLock"]) == ("700", "true")


@pytest.mark.parametrize(
    ("adapter", "words"),
    [
        (
            '<kahaDB directory="/s"><locker><lease-database-locker dataSource="#db"/></locker></kahaDB>',
            "no topology covers a KahaDB store with a database lease",
        ),
        ("<memoryPersistenceAdapter/>", "no persistent store"),
        ("<jdbcPersistenceAdapter/>", "database is embedded.*A run would hide this"),
        (
            '<bean class="org.apache.activemq.store.jdbc.JDBCPersistenceAdapter">'
            '<property name="locker"><lease-database-locker/></property>'
            '<property name="dataSource" ref="db"/></bean>',
            "locker takes effect before dataSource",
        ),
        ('<levelDB directory="/s"/>', "the store is levelDB"),
        ('<kahaDB databaseLockedWaitDelay="5" directory="/s"/>', "A run would hide this"),
        (KAHADB.format('journalMaxFileLength="#{T(java.lang.System).exit(1)}"'), "never run"),
    ],
)
def test_what_cannot_be_tested_is_refused_by_name(tmp_path, adapter, words):
    with pytest.raises(SetupError, match=rf"--broker-config: .*activemq\.xml:3: .*{words}"):
        chosen(write_config(tmp_path, adapter, beside=DATA_SOURCE.format(URL))).overrides  # noqa: B018


def test_files_that_differ_in_more_than_names_are_refused(tmp_path):
    files = [
        write_config(tmp_path, KAHADB.format(f'lockKeepAlivePeriod="{n}"'), name=f"{n}.xml") for n in (1, 2)
    ]
    with pytest.raises(SetupError, match=r"2\.xml: its lockKeepAlivePeriod is not that of"):
        chosen(*files).overrides  # noqa: B018


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path, encoding):
    file = lease(tmp_path, 'lockKeepAlivePeriod="900"')
    clean = chosen(file).overrides
    file.write_text(file.read_text(), encoding, newline="\r\n")
    assert chosen(file).overrides == clean


def test_placeholders_are_filled_as_lint_fills_them(tmp_path):
    file = write_config(tmp_path, KAHADB.format('lockKeepAlivePeriod="${period}"'))
    (tmp_path / "amq.properties").write_text("period = 700\n")
    given = {"--broker-config": [str(file)], "--properties": [str(tmp_path / "amq.properties")]}
    assert BrokerChoice(Given(given)).overrides["lockKeepAlivePeriod"] == "700"
    assert (
        BrokerChoice(Given(given | {"--define": ["1:period=900"]})).overrides["lockKeepAlivePeriod"] == "900"
    )
    with pytest.raises(SetupError, match="--define fills the placeholders of --broker-config"):
        BrokerChoice(Given({"--define": ["period=900"]})).open()


@pytest.mark.parametrize(
    ("scheme", "database"), [("postgresql", "postgresql"), ("mariadb", "mysql"), ("sqlserver", None)]
)
def test_the_database_is_the_files_engine_if_the_suite_has_it(tmp_path, scheme, database):
    source = DATA_SOURCE.format(f"jdbc:{scheme}://db.example/amq")
    file = write_config(tmp_path, '<jdbcPersistenceAdapter dataSource="#db"/>', beside=source)
    assert chosen(file).imported.database == database
