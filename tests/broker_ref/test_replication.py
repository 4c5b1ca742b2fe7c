"""Pure master/slave, with real processes."""

import shutil
import time
from itertools import count

import pytest

from onemaster.topologies.contracts.ports import ReservedPort
from support.broker_client import frame

LOGIN = {"userName": "copier", "password": "s3cret"}


@pytest.fixture
def link():
    port = ReservedPort()
    yield f"tcp://{port.address}"
    port.close()


@pytest.fixture
def master_with(start, tmp_path, link):
    return lambda **settings: start(dataDirectory=tmp_path / "master", replicationListen=link, **settings)


@pytest.fixture
def slave_with(start, tmp_path, link):
    folders = (tmp_path / f"slave{number}" for number in count())
    return lambda **settings: start(dataDirectory=next(folders), masterConnectorURI=link, **settings)


def send_many(client, bodies):
    headers = {"destination": "/queue/a", "persistent": "true"}
    client.write(b"".join(frame("SEND", headers, body) for body in bodies[:-1]))
    client.send("/queue/a", bodies[-1])


def test_a_late_slave_takes_over_with_all_from_before_during_and_after_its_copy(master_with, slave_with):
    master = master_with(**LOGIN).await_serving()
    client = master.client()
    bodies = [b"%05d" % number * 2000 for number in range(2000)]
    send_many(client, bodies)
    client.subscribe("/queue/a", {"activemq.prefetchSize": 1})
    slave = slave_with(**LOGIN)
    while not slave.status().get("inSync"):
        bodies.append(b"%d" % len(bodies))
        client.send("/queue/a", bodies[-1])
        client.ack(client.message())
        bodies.pop(0)
    client.send("/queue/a", b"after")
    assert not slave.is_open()
    assert master.await_status(inSync=True).status()["Slave"] is False

    master.process.kill()

    assert slave.await_serving().client().drain("/queue/a") == [*bodies, b"after"]


def test_a_scheduled_message_is_replicated_and_not_early(master_with, slave_with):
    master, slave = master_with().await_serving(), slave_with().await_status(inSync=True)
    sent_at = time.monotonic()
    master.client().send("/queue/a", b"later", {"AMQ_SCHEDULED_DELAY": 1000})
    master.process.kill()

    client = slave.await_serving().client()
    client.subscribe("/queue/a")

    assert client.message().body == b"later"
    assert time.monotonic() - sent_at >= 1


def test_a_slave_that_never_attached_keeps_waiting(master_with, slave_with):
    slave = slave_with().await_log("cannot try for the lock")
    assert (slave.status()["Slave"], slave.is_open()) == (True, False)

    master_with()

    assert slave.await_status(inSync=True).stop() == 0


def test_wait_for_slave_keeps_the_client_port_closed(master_with, slave_with):
    master = master_with(waitForSlave=True).await_log("waiting for a slave")
    assert not master.is_open()
    assert master.stop() == 0

    master.start()
    slave_with()

    assert master.await_serving().status()["inSync"]


def test_a_second_slave_is_refused_and_the_first_is_undisturbed(master_with, slave_with):
    master, first = master_with(), slave_with().await_status(inSync=True)

    second = slave_with()

    assert second.exit_code() == 1
    assert "already has a slave" in second.process.last_words()
    assert [first.status()["inSync"], master.status()["inSync"]] == [True, True]


@pytest.mark.parametrize("login", [{}, {**LOGIN, "password": "guess"}, {**LOGIN, "userName": "other"}])
def test_a_wrong_login_is_refused(master_with, slave_with, login):
    master_with(**LOGIN)

    slave = slave_with(**login)

    assert slave.exit_code() == 1
    assert "userName or the password is wrong" in slave.process.last_words()


def test_the_master_outlives_its_slave_by_default_and_takes_it_back(master_with, slave_with):
    master, slave = master_with().await_serving(), slave_with().await_status(inSync=True)
    slave.process.kill()
    master.client().send("/queue/a", b"while alone")
    assert not master.status()["inSync"]

    slave.start().await_status(inSync=True)
    master.process.kill()

    assert slave.await_serving().client().drain("/queue/a") == [b"while alone"]
    assert len(list(slave.settings["dataDirectory"].glob("journal*"))) == 1


def test_shutdown_on_slave_failure_confirms_nothing_that_a_silent_slave_lacks(master_with, slave_with):
    master = master_with(shutdownOnSlaveFailure=True, replicationTimeout=1500).await_serving()
    slave = slave_with().await_status(inSync=True)
    client = master.await_status(inSync=True).client()
    slave.process.pause()

    client.write(frame("SEND", {"destination": "/queue/a", "persistent": "true", "receipt": 1}))

    assert client.read() is None
    assert master.exit_code() == 1
    assert "shutdownOnSlaveFailure" in master.process.last_words()


def test_a_silent_master_is_replaced(master_with, slave_with):
    master, slave = master_with(), slave_with(replicationTimeout=1000).await_status(inSync=True)

    master.process.pause()

    assert slave.await_serving().status()["Slave"] is False


def test_manual_recovery_from_a_slave_that_shut_down(master_with, slave_with):
    master = master_with().await_serving()
    slave = slave_with(shutdownOnMasterFailure=True).await_status(inSync=True)
    master.client().send("/queue/a", b"kept")
    master.process.kill()
    assert slave.exit_code() == 1
    assert "now serving" not in slave.process.output()
    master.start().await_serving().client().send("/queue/a", b"only in the master's old journal")
    master.process.kill()

    shutil.copytree(slave.settings["dataDirectory"], master.settings["dataDirectory"], dirs_exist_ok=True)
    master.start()
    slave.start().await_status(inSync=True)

    assert master.await_serving().client().drain("/queue/a") == [b"kept"]
