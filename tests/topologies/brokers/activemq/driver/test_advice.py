import pytest

from onemaster.fixtures.catalog.requirements import REQUIREMENTS
from onemaster.topologies.kinds.shared_database import DB_LOCK, LEASE_DB
from onemaster.topologies.kinds.shared_folder import SHARED_FILE


def advice(driver, topology, requirement, **settings):
    driver.prepare(topology, print)
    enabled = driver.enabling("scheduling") if "scheduling" in REQUIREMENTS[requirement].needs else {}
    in_force = (
        driver.default_settings(topology, 1) | driver.settings_for(requirement, topology) | enabled | settings
    )
    return driver.advice(topology, requirement, in_force)


@pytest.mark.parametrize(
    ("topology", "requirement", "name", "value", "named"),
    [
        (SHARED_FILE, "FILE-1", "lockKeepAlivePeriod", "0", "lockKeepAlivePeriod=0"),
        (SHARED_FILE, "MSG-7", "journalDiskSyncStrategy", "never", "journalDiskSyncStrategy=never"),
        (SHARED_FILE, "ROLE-1", "useLock", "false", "useLock=false"),
        (SHARED_FILE, "FAIL-1", "deleteAllMessagesOnStartup", "true", "deleteAllMessagesOnStartup=true"),
        (SHARED_FILE, "MSG-5", "schedulerPlace", "by-name", "schedulerDirectory"),
        (LEASE_DB, "MSG-5", "schedulerPlace", "private", "--broker-set=schedulerPlace=shared"),
        (SHARED_FILE, "MSG-5", "schedulerSupport", "false", "schedulerSupport=false"),
        (DB_LOCK, "DB-1", "lockKeepAlivePeriod", "30000", "lockKeepAlivePeriod"),
        (LEASE_DB, "LEASE-1", "lockKeepAlivePeriod", "5000", "lockKeepAlivePeriod=5000"),
        (LEASE_DB, "LEASE-5", "brokerName", "twin", "leaseHolderId"),
        (LEASE_DB, "LEASE-3", "maxAllowableDiffFromDBTime", "0", "maxAllowableDiffFromDBTime=0"),
        (LEASE_DB, "DB-5", "stopStartConnectors", "true", "stopStartConnectors=true"),
        (LEASE_DB, "DB-3", "socketTimeout", "0", "socketTimeout=0"),
        (
            LEASE_DB,
            "DB-3",
            "ioExceptionHandler",
            "defaultIOExceptionHandler",
            "leaseLockerIOExceptionHandler",
        ),
    ],
)
def test_the_setting_behind_a_failure_is_named(activemq, topology, requirement, name, value, named):
    (line,) = advice(activemq, topology, requirement, **{name: value})
    assert named in line


@pytest.mark.parametrize("topology", [SHARED_FILE, LEASE_DB], ids=lambda each: each.name)
def test_no_default_is_blamed(activemq, topology):
    ids = [id for id, requirement in REQUIREMENTS.items() if requirement.applies_to(topology)]
    assert [id for id in ids if advice(activemq, topology, id)] == []


def test_a_setting_is_not_blamed_for_a_failure_that_it_cannot_cause(activemq):
    assert advice(activemq, SHARED_FILE, "MSG-3", lockKeepAlivePeriod="0") == []
