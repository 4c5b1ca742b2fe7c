"""What is particular to each locker: fences, deadlines, lost sessions and lost files."""

import socket
import time
from contextlib import closing

import pytest

from onemaster.broker_ref.errors import LockLost
from onemaster.broker_ref.lockers.contract import Busy, Grant
from onemaster.broker_ref.lockers.file import FileLocker
from onemaster.broker_ref.lockers.lease import LeaseLocker
from onemaster.broker_ref.lockers.row import RowLocker
from onemaster.broker_ref.settings import parse_settings
from onemaster.broker_ref.stores.contract import Put
from onemaster.broker_ref.stores.database import Database, DatabaseError
from onemaster.broker_ref.stores.journal import Journal
from onemaster.broker_ref.stores.mysql import MySqlStore
from onemaster.topologies.contracts.ports import ReservedPort
from onemaster.topologies.system.faketime import skewed_environment
from support.broker_client import PATIENCE, frame
from support.broker_nodes import eventually
from support.broker_stores import recovered_entries

NO_SUCH_SESSION = 1094


@pytest.fixture
def url(mysql_url):
    return mysql_url()


@pytest.fixture
def database(url):
    with closing(Database(parse_settings({"dataSource": url}), timeout=PATIENCE)) as database:
        yield database


def kill_other_sessions(database):
    listing = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()"
    for (session,) in database.rows(listing):
        try:
            database.execute(f"KILL {session}")
        except DatabaseError as error:
            if error.code != NO_SUCH_SESSION:  # a master that has lost one session closes the other itself
                raise


@pytest.mark.parametrize("locker_type", [LeaseLocker, RowLocker])
def test_winning_the_lock_fences_the_last_masters_writes(url, database, locker_type):
    settings = parse_settings({"dataSource": url})
    first, second = locker_type(settings), locker_type(settings)
    old = MySqlStore(settings, first.try_acquire().epoch)
    old.write([Put(1, "/queue/a", b"in time")])
    assert isinstance(second.try_acquire(), Busy)
    first.release()

    new = MySqlStore(settings, eventually(lambda: getattr(second.try_acquire(), "epoch", None)))

    with pytest.raises(LockLost):
        old.write([Put(2, "/queue/a", b"too late")])
    assert list(recovered_entries(new)) == [1]
    second.release()
    new.close()


def test_a_namesake_can_neither_renew_nor_free_the_lease(url, database):
    settings = parse_settings({"dataSource": url, "leaseHolderId": "same"})
    first, second = LeaseLocker(settings), LeaseLocker(settings)
    first.try_acquire()
    database.execute("UPDATE onemaster_lease SET expires = 0")
    assert isinstance(second.try_acquire(), Grant)

    with pytest.raises(LockLost):
        first.keep_alive()
    first.release()

    assert second.keep_alive() > time.monotonic()
    second.release()


@pytest.mark.parametrize("locker", ["lease", "row"])
def test_a_paused_master_is_replaced_confirms_nothing_and_can_be_master_again(start, url, locker):
    old = start(dataSource=url, locker=locker).await_serving()
    new = start(dataSource=url, locker=locker)
    client = old.client()
    old.process.pause()
    new.await_serving()
    client.write(frame("SEND", {"destination": "/queue/a", "persistent": "true", "receipt": 1}))

    old.process.resume()

    assert client.read() is None
    assert (old.status()["Slave"], old.is_open()) == (True, False)
    new.stop()
    assert old.await_serving().client().drain("/queue/a") == []


def test_a_master_whose_renewal_hangs_steps_down_by_its_own_deadline(start, url, database):
    master = start(dataSource=url, locker="lease", lockAcquireSleepInterval=1000).await_serving()
    client = master.client()

    database.execute("START TRANSACTION")
    database.rows("SELECT id FROM onemaster_lease FOR UPDATE")

    assert client.read() is None
    assert "not renewed in time" in master.await_log("stepping down").process.output()


def test_a_master_that_lost_only_its_connections_keeps_its_lease(start, url, database):
    settings = {"dataSource": url, "locker": "lease", "lockAcquireSleepInterval": 600_000}
    master = start(**settings).await_serving()
    master.client().send("/queue/a", b"kept")

    kill_other_sessions(database)

    assert master.await_log("now serving", times=2).await_serving().client().drain("/queue/a") == [b"kept"]


def test_a_row_locks_master_notices_a_closed_session_without_a_keep_alive(start, url, database):
    client = start(dataSource=url, locker="row", lockKeepAlivePeriod=600_000).await_serving().client()

    kill_other_sessions(database)

    assert client.read() is None


def test_a_clock_that_is_ahead_neither_steals_the_lock_nor_hurries_the_schedule(start, shared_store):
    old = start(**shared_store).await_serving()
    new = start(**shared_store, environment=skewed_environment(3600)).await_log("the lock is held")
    old.client().send("/queue/a", b"in half an hour", {"AMQ_SCHEDULED_DELAY": 1_800_000})
    old.client().send("/queue/a", b"in a moment", {"AMQ_SCHEDULED_DELAY": 1})
    assert new.status()["Slave"]

    old.stop()

    client = new.await_serving().client()
    client.subscribe("/queue/a")
    assert client.message().body == b"in a moment"
    client.request("UNSUBSCRIBE", {"id": "/queue/a"})
    assert client.drain("/queue/a") == [b"in a moment"]


def test_a_node_waits_out_a_database_that_is_not_there_yet(start):
    with closing(ReservedPort()) as nothing:
        node = start(dataSource=f"mysql://user@{nothing.address}/schema").await_log("Connection refused")

        assert (node.status()["state"], node.stop()) == ("waiting", 0)


def test_status_and_stop_do_not_wait_for_a_database_that_hangs(start):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        source = f"mysql://user@127.0.0.1:{silent.getsockname()[1]}/schema"
        node = start(dataSource=source, lockAcquireSleepInterval=600_000)
        with silent.accept()[0]:
            assert (node.status()["Slave"], node.stop()) == (True, 0)


@pytest.mark.parametrize("right_and_wrong", [("@", "x@"), ("/broker_", "/absent_")])
def test_a_wrong_password_or_schema_is_refused(start, url, right_and_wrong):
    node = start(dataSource=url.replace(*right_and_wrong))

    assert node.exit_code() == 2
    assert "dataSource cannot be used" in node.process.last_words()


def test_a_newer_schema_is_refused(start, url, database):
    node = start(dataSource=url).await_serving()
    node.stop()
    database.execute("UPDATE onemaster_format SET version = 2")

    assert node.start().exit_code() == 2
    assert "store format 2" in node.process.last_words()


def test_the_largest_frame_fits_in_one_write(start, url):
    client = start(dataSource=url).await_serving().client(headers={"client-id": "me"})
    for name in "abcde":
        client.subscribe("/topic/t", {"activemq.subscriptionName": name})
        client.request("UNSUBSCRIBE", {"id": "/topic/t"})
    body = b"\xff" * (8 * 1024 * 1024 - 100)

    client.send("/topic/t", body)

    assert client.drain("/topic/t", {"activemq.subscriptionName": "e"}) == [body]


def test_a_frame_limit_that_the_database_cannot_take_is_refused(start, url):
    node = start(dataSource=url, maxFrameSize=256 * 1024 * 1024)

    assert node.exit_code() == 2
    assert "max_allowed_packet" in node.process.last_words()


@pytest.mark.parametrize("replaced", [False, True])
def test_without_its_lock_file_a_master_is_told_and_still_keeps_others_out(tmp_path, replaced):
    settings = parse_settings({"dataDirectory": str(tmp_path)})
    master, rival, journal = FileLocker(settings), FileLocker(settings), Journal(tmp_path, 4096)
    master.try_acquire()
    journal.recover()
    (tmp_path / "lock").unlink()
    if replaced:
        (tmp_path / "lock").touch()

    with pytest.raises(LockLost):
        master.keep_alive()
    for entry in range(3):  # each write starts another segment
        journal.write([Put(entry, "/queue/a", bytes(5000))])
        assert isinstance(rival.try_acquire(), Busy)

    journal.close()
    master.release()
    assert isinstance(rival.try_acquire(), Grant)
    rival.release()


def test_a_master_whose_lock_file_is_deleted_steps_down_and_tries_again(start, tmp_path):
    master = start(dataDirectory=tmp_path).await_serving()
    client = master.client()
    client.send("/queue/a", b"kept")

    (tmp_path / "lock").unlink()

    assert client.read() is None
    assert master.await_serving().client().drain("/queue/a") == [b"kept"]
