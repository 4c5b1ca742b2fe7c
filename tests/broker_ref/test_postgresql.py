"""What the store and the lockers do in their own way on PostgreSQL."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.errors import LockLost, Refusal
from onemaster.broker_ref.lockers.contract import Grant
from onemaster.broker_ref.settings import parse_settings
from onemaster.broker_ref.stores.contract import Put
from onemaster.topologies.contracts.database import DatabaseLogin
from onemaster.topologies.databases.postgresql.server import query
from support.broker_nodes import eventually
from support.broker_stores import recovered_entries
from support.suite_runs import CHECKOUT


def assembly(url, **settings):
    return Assembly(parse_settings({"dataSource": url, **settings}))


@pytest.mark.parametrize("locker", ["lease", "row"])
def test_of_nodes_that_start_together_one_wins_and_its_successor_fences_it(postgresql_url, locker):
    parts = assembly(
        postgresql_url(), locker=locker, lockKeepAlivePeriod=60_000, lockAcquireSleepInterval=90_000
    )
    lockers = [parts.locker() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda each: each.try_acquire(), lockers))
    ((first, grant),) = (pair for pair in zip(lockers, outcomes, strict=True) if isinstance(pair[1], Grant))
    second = next(each for each in lockers if each is not first)

    with closing(parts.mysql_store(grant.epoch)) as old:
        old.write([Put(1, "/queue/a", b"in time")])
        first.release()
        epoch = eventually(lambda: getattr(second.try_acquire(), "epoch", None))
        with pytest.raises(LockLost):
            old.write([Put(2, "/queue/a", b"too late")])

    with closing(parts.mysql_store(epoch)) as new:
        assert list(recovered_entries(new)) == [1]
    for each in lockers:
        each.release()


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("@", "x@", "password"), ("/broker_", "/no_", "not exist")]
)
def test_a_wrong_login_is_refused_and_not_waited_out(postgresql_url, old, new, cause):
    with pytest.raises(Refusal, match=f"dataSource cannot be used.*{cause}"):
        assembly(postgresql_url().replace(old, new)).locker().try_acquire()


def test_a_store_of_format_1_opens_whole(postgresql_url, start):
    source = parse_settings({"dataSource": (url := postgresql_url())}).data_source
    login = DatabaseLogin(source.address, source.user, source.password, source.schema)
    query(login, (CHECKOUT / "tests/stored/postgresql-format-1.sql").read_text())

    client = start(dataSource=url, locker="row").await_serving().client()

    assert client.drain("/queue/orders") == [b"first", bytes(range(256))]


def test_a_node_on_mysql_does_not_load_the_library():
    program = (
        "import sys; from onemaster.broker_ref import assembly, settings;"
        "parts = assembly.Assembly(settings.parse_settings({'dataSource': 'mysql://u@127.0.0.1:1/s'}));"
        "parts.locker(), parts.mysql_store(1); print('pymysql' in sys.modules, 'pg8000' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["True", "False"]
