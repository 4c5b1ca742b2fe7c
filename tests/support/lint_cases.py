"""Groups of nodes, by the one finding that each draws. Each is built by the lint tests' `xml` fixture."""

import pytest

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
BY_HOST = 'useLocalHostBrokerName="true"'
POSTGRESQL = "jdbc:postgresql://db.invalid/mq?socketTimeout=3"
DERBY = '<bean id="own" class="org.apache.derby.jdbc.EmbeddedDataSource"/>'
PROPERTIES = {
    "dataSource": 'ref="ds">',
    "lockDataSource": 'ref="ds">',
    "lockAcquireSleepInterval": 'value="10000">',
    "locker": f"><lease-database-locker {CLOCK}/>",
    "directory": 'value="/mnt/mq">',
    "useLock": 'value="false">',
    "filteredPersistenceAdapters": (
        f"><filteredKahaDB><persistenceAdapter><kahaDB {K}/></persistenceAdapter></filteredKahaDB>"
    ),
}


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


def bean(xml, kind, order):
    """An adapter whose properties are set in this order."""
    properties = "\n".join(f'<property name="{name}" {PROPERTIES[name]}</property>' for name in order.split())
    store = f'<bean class="org.apache.activemq.store.{kind}" p:{K}>{properties}</bean>'
    return xml.broker(store, inside=xml.HANDLER, beside='<bean id="ds" class="example.Pool"/>')


def jdbc_bean(xml, order):
    return bean(xml, "jdbc.JDBCPersistenceAdapter", order)


def multi_bean(xml, order):
    return bean(xml, "kahadb.MultiKahaDBPersistenceAdapter", order)


def pool(text, name, value):
    return text.replace(
        '<property name="password"', f'<property name="{name}" value="{value}"/><property name="password"'
    )


def job_store(attributes):
    return f"<jobSchedulerStore><kahaDBJobScheduler {attributes}/></jobSchedulerStore>"


def jobs(xml, name, more=""):
    return xml.kahadb(broker=f'brokerName="{name}" {JOBS} {more}')


ERRORS = {
    "lease-lapses": {
        "the defaults": lambda x: [x.lease("", CLOCK)],
        "equal periods": lambda x: [x.lease('lockKeepAlivePeriod="10000"')],
        "never renewed": lambda x: [x.lease('lockKeepAlivePeriod="0"')],
        "a negative period": lambda x: [x.lease('lockKeepAlivePeriod="-1"')],
        "a lease that leaves little for clocks": lambda x: [
            x.lease("", f'lockAcquireSleepInterval="3000" {CLOCK}')
        ],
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
        "a name that the host's does not replace": lambda x: [x.lease(broker=f"{B} {BY_HOST}")] * 2,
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
        "one that takes every error for a full disk": lambda x: [
            x.lease(inside=handler('leaseLockerIOExceptionHandler noSpaceMessage=""'))
        ],
        "one that resumes blindly": lambda x: [
            x.lease(
                inside=handler(
                    'defaultIOExceptionHandler ignoreSQLExceptions="false" stopStartConnectors="true"'
                )
            )
        ],
    },
    "lease-uncommitted": {
        "DBCP": lambda x: [pool(x.lease(), "defaultAutoCommit", "false")],
        "HikariCP": lambda x: [pool(x.lease(), "autoCommit", "false")],
    },
    "row-lock": {
        "with no name": lambda x: [x.jdbc(broker="")],
        "with an interval on the adapter": lambda x: [x.jdbc('lockAcquireSleepInterval="1000"')],
        "with a pool that does not commit": lambda x: [pool(x.jdbc(), "defaultAutoCommit", "false")],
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
        "an inner store's own locker": lambda x: [
            multi(x, 'useLock="false"', K).replace(f"{K}/>", f"{K}>{FILE_LOCKER}</kahaDB>")
        ],
        "JDBC with no folder": lambda x: [x.jdbc(K, FILE_LOCKER)],
    },
    "file-store-database-lock": {"a lease": lambda x: [x.kahadb(K, LEASE_LOCKER, inside=x.HANDLER)]},
    "locking-off": {
        "KahaDB": lambda x: [x.kahadb('useLock="false"')],
        "JDBC": lambda x: [x.jdbc('useDatabaseLock="false"')],
        "a lease": lambda x: [x.lease('useLock="0"', inside="")],
        "mKahaDB": lambda x: [multi(x, 'useLock="false"', 'useLock="false"')],
        "mKahaDB, after its stores": lambda x: [
            multi_bean(x, "directory filteredPersistenceAdapters useLock")
        ],
    },
    "lock-unshared": {
        "a locker before the data source": lambda x: [jdbc_bean(x, "locker dataSource")],
        "an interval before the data source": lambda x: [
            jdbc_bean(x, "lockAcquireSleepInterval dataSource locker")
        ],
        "both before it": lambda x: [jdbc_bean(x, "lockAcquireSleepInterval locker dataSource")],
        "a data source nested after the locker": lambda x: [
            x.lease(nested='<dataSource><ref bean="ds"/></dataSource>').replace('dataSource="#ds"', "")
        ],
        "an embedded lock database": lambda x: [x.lease(f'{K} lockDataSource="#own"', beside=DERBY)],
        "other tables": lambda x: [x.lease(), x.lease(broker=B, nested=tables('lockTableName="L2"'))],
    },
    "store-unshared": {
        "other folders": lambda x: [x.kahadb(), x.kahadb(directory="/mnt/mq/other")],
        "other ends of unknown folders": lambda x: [
            x.kahadb(directory="${d}/a"),
            x.kahadb(directory="${d}/b"),
        ],
        "other indexes": lambda x: [x.kahadb(f'{K} indexDirectory="/mnt/mq/{each}"') for each in "ab"],
        "inner stores before the folder": lambda x: [multi_bean(x, "filteredPersistenceAdapters directory")],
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
        "under the host's name": lambda x: [x.kahadb(broker=f'{BY_HOST} {JOBS} dataDirectory="/mnt/mq"')],
        "two stores of the file's own": lambda x: [
            x.kahadb(broker=JOBS, inside=job_store(f'directory="/mnt/{each}"')) for each in "ab"
        ],
        "in memory": lambda x: [x.kahadb(broker=JOBS, inside=MEMORY_JOBS)],
    },
    "deletes-on-startup": {
        "true": lambda x: [x.kahadb(broker='deleteAllMessagesOnStartup="TRUE"')],
        "the scheduler's": lambda x: [
            x.kahadb(broker=JOBS, inside=job_store('directory="/mnt/jobs" purgeStoreOnStartup="true"'))
        ],
    },
    "sync-off": {
        "the old flag": lambda x: [x.kahadb(f'{K} enableJournalDiskSyncs="false"')],
        "never": lambda x: [x.kahadb(f'{K} journalDiskSyncStrategy="never"')],
        "periodic": lambda x: [x.kahadb(f'{K} journalDiskSyncStrategy="PERIODIC"')],
        "both": lambda x: [x.kahadb(f'{K} journalDiskSyncStrategy="never" enableJournalDiskSyncs="false"')],
        "an inner store": lambda x: [multi(x, K, "", 'journalDiskSyncStrategy="never"')],
    },
    "persistence-off": {
        "the flag": lambda x: [x.kahadb("", broker='persistent="false"')],
        "the flag, over an unlocked database": lambda x: [
            x.jdbc('useLock="false"', broker='persistent="false"')
        ],
        "the flag alone": lambda x: [x.broker("", broker='persistent="false"')],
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
        "too wide for two clocks": lambda x: [x.lease(locker='maxAllowableDiffFromDBTime="2501"')],
        "a short lease": lambda x: [x.lease('lockKeepAlivePeriod="500"', 'lockAcquireSleepInterval="1000"')],
        "next to nothing to spare": lambda x: [x.lease('lockKeepAlivePeriod="9999"')],
    },
    "lease-without-handler": {
        "one that ignores some SQL": lambda x: [
            x.lease(inside=handler('defaultIOExceptionHandler sqlExceptionMessage="link failure"'))
        ]
    },
    "lock-unshared": {
        "a lock's data source after the locker": lambda x: [jdbc_bean(x, "dataSource locker lockDataSource")],
        "tables that differ in case": lambda x: [
            x.lease(),
            x.lease(broker=B, nested=tables('lockTableName="activemq_lock"')),
        ],
    },
    "file-lock-outside-store": {"JDBC with a folder": lambda x: [x.jdbc('directory="/mnt/mq"', FILE_LOCKER)]},
    "slave-gives-up": {
        "a file lock": lambda x: [x.kahadb(K, '<locker><shared-file-locker failIfLocked="true"/></locker>')],
        "a lease": lambda x: [x.lease(locker=f'{CLOCK} handleStartException="true"')],
    },
    "store-unshared": {
        "a relative folder": lambda x: [x.kahadb(directory="data/kahadb")],
        "an embedded database": lambda x: [x.lease(url="jdbc:derby:mq;create=true")],
        "an index away from the journal": lambda x: [x.kahadb(f'{K} indexDirectory="/var/index"')],
        "two schemas": lambda x: [
            x.lease(broker=f'brokerName="{each}"', url=f"{POSTGRESQL}&amp;currentSchema={each}")
            for each in "ab"
        ],
        "two instances": lambda x: [
            x.lease(broker=f'brokerName="{each}"', url=f"jdbc:sqlserver://db.invalid;instanceName={each}")
            for each in "ab"
        ],
        "two users of Oracle": lambda x: [
            pool(
                x.lease(broker=f'brokerName="{each}"', url="jdbc:oracle:thin:@db.invalid:1521:mq"),
                "username",
                each,
            )
            for each in "ab"
        ],
        "two addresses": lambda x: [x.lease(), x.lease(broker=B, url="jdbc:mysql://other.invalid/mq")],
    },
    "scheduler-unshared": {
        "one file, under its name": lambda x: [jobs(x, "a", 'dataDirectory="/mnt/mq"')],
        "in the installation": lambda x: [jobs(x, "a", 'schedulerDirectory="${activemq.data}/jobs"')],
        "relative": lambda x: [jobs(x, "a", 'schedulerDirectory="jobs"')],
        "on another mount of one top folder": lambda x: [
            jobs(x, "a", 'dataDirectory="/mnt/local"'),
            jobs(x, "a", 'schedulerDirectory="/mnt/local/a/scheduler"'),
        ],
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
    "a lease just long enough": lambda x: [x.lease('lockKeepAlivePeriod="8000"')],
    "a name from the host": lambda x: [x.lease(broker=BY_HOST)],
    "names from two hosts": lambda x: [x.lease(broker=f'brokerName="localhost" {BY_HOST}')] * 2,
    "a data source before the locker": lambda x: [jdbc_bean(x, "dataSource lockAcquireSleepInterval locker")],
    "a lock's data source before the locker": lambda x: [jdbc_bean(x, "lockDataSource locker dataSource")],
    "a pool that commits": lambda x: [pool(x.lease(), "defaultAutoCommit", "true")],
    "two users of MySQL": lambda x: [
        pool(x.lease(broker=f'brokerName="{each}"'), "username", each) for each in "ab"
    ],
    "an index beside the journal": lambda x: [x.kahadb(f'{K} indexDirectory="/mnt/mq/index"')] * 2,
    "mKahaDB set in order": lambda x: [multi_bean(x, "directory useLock filteredPersistenceAdapters")],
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
