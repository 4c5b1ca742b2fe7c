import subprocess
import sys
from pathlib import Path

import pytest

from onemaster.core.waiting import wait_for
from onemaster.topologies.system.processes import DEAD, start_time
from onemaster.topologies.system.starvation import children_of
from support.suite_runs import SUITES, run_pytest

pytestmark = pytest.mark.database

HARNESS = """
import sys
from onemaster.topologies.databases.postgresql.server import PostgreSql
from onemaster.topologies.runtimes.local.runtime import LocalPlace

(server := PostgreSql(LocalPlace("postgresql"))).start()
print(server.place.folder, flush=True)
sys.stdin.read()
"""


def test_nothing_of_a_server_outlives_a_killed_harness():
    with subprocess.Popen([sys.executable, "-c", HARNESS], stdin=-1, stdout=-1, text=True) as harness:
        folder = Path(harness.stdout.readline().strip())
        lines = (folder / "data/postmaster.pid").read_text().splitlines()
        family, segment = [int(lines[0]), *children_of(int(lines[0]))], lines[6].split()[1]
        harness.kill()

    def left():
        segments = [row.split()[1] for row in Path("/proc/sysvipc/shm").read_text().splitlines()]
        living = [pid for pid in family if start_time(pid) not in (DEAD, None)]
        return living or segment in segments or folder.exists()

    assert len(family) > 1
    wait_for("it all to go", lambda: not left(), 60, left)


def test_the_lease_survives_a_failover_to_the_replica(tmp_path):
    run = run_pytest(
        SUITES, tmp_path, "--database=postgresql", "--requirement=LEASE-6", "--time-scale=2", "-n0"
    )
    assert (run.scenario()["verdict"], run.results["database"]) == ("pass", "postgresql"), run.output
    assert "selected new timeline" in next(run.folder.rglob("replica.log")).read_text()
