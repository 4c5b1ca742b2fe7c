"""A planted bug shows only under its fault. `onemaster mutants` shows that it does show there."""

from contextlib import closing

import pytest

from onemaster.broker_ref.mutants import MUTANTS
from onemaster.topologies.contracts.ports import ReservedPort


def case(number, mutant):
    """All of them take a minute, so CI tries one in six."""
    marks = [pytest.mark.exhaustive] if number % 6 else []
    return pytest.param(mutant, id=mutant.name, marks=marks)


@pytest.mark.database
@pytest.mark.parametrize("mutant", [case(*each) for each in enumerate(MUTANTS.values())])
def test_without_a_fault_a_mutant_serves_like_the_sound_broker(start, request, tmp_path, mutant):
    with closing(ReservedPort()) as link:
        if mutant.topology in ("lease-db", "db-lock"):
            locker = "lease" if mutant.topology == "lease-db" else "row"
            settings = {"dataSource": request.getfixturevalue("mysql_url")(), "locker": locker}
        else:
            settings = {"dataDirectory": tmp_path / "master"}
        if mutant.topology == "pure-master-slave":
            settings |= {"replicationListen": f"tcp://{link.address}", "waitForSlave": True}
            start(mutant.name, dataDirectory=tmp_path / "slave", masterConnectorURI=f"tcp://{link.address}")
        node = start(mutant.name, **settings).await_serving()
        client = node.client()
        client.send("/queue/a", b"plain")
        for ending in ("ABORT", "COMMIT"):
            client.request("BEGIN", {"transaction": "t"})
            client.send("/queue/a", ending.encode(), {"transaction": "t"})
            client.request(ending, {"transaction": "t"})
        client.send("/queue/b", b"scheduled", {"AMQ_SCHEDULED_DELAY": 1})

        assert client.drain("/queue/a") == [b"plain", b"COMMIT"]
        client.subscribe("/queue/b")
        assert client.message().body == b"scheduled"
        assert node.stop() == 0
