"""The faults of shared-nfs, on the real server and the real client."""

from contextlib import closing

import pytest

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.brokers.reference.driver import ReferenceDriver
from onemaster.topologies.contracts.layout import Layout
from onemaster.topologies.contracts.runtime import Direction, LinkFault
from onemaster.topologies.kinds.shared_folder import SHARED_NFS
from onemaster.topologies.runtimes.docker.nfs.deployment import NfsDeployment
from support.suite_runs import SUITES, run_pytest


class ShellDriver(ReferenceDriver):
    def command(self, plan, settings):
        return ["sh", "-c", settings["script"], "sh", str(plan.data_folder)]


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with closing(
        NfsDeployment(SHARED_NFS, ShellDriver(), Layout(nodes=1), tmp_path_factory.mktemp("logs"))
    ) as made:
        yield made


def run(host, script, skew=0.0):
    host.start({"script": script}, skew)
    wait_for("the script to end", lambda: not host.running, 120)
    return host.output()


def test_a_host_reports_its_programs_output_exit_code_and_clock(deployment):
    (host,) = deployment.hosts
    assert (run(host, 'stat -f -c %T "$1"; exit 7'), host.exit_code) == ("nfs\n", 7)
    ahead, normal = (int(run(host, "date +%s", skew)) for skew in (86_400, 0))
    assert 80_000 < ahead - normal <= 86_400
    with pytest.raises(HarnessError, match="not running"):
        host.kill()


@pytest.mark.parametrize(
    ("fault", "direction"), [(LinkFault.CUT, Direction.BOTH), (LinkFault.BLACKHOLE, Direction.INBOUND)]
)
def test_a_write_waits_until_its_link_has_healed(deployment, fault, direction):
    (host,) = deployment.hosts
    host.store_link.impair(fault, direction)
    host.start({"script": 'echo begun; date >"$1/file"; echo written'}, 0)
    wait_for("it to begin", host.output, 120)
    obstructed = host.store_link.obstructed
    wait_for("it to try again", lambda: host.store_link.obstructed > obstructed, 120, every=0.2)
    assert host.output() == "begun\n"

    host.store_link.heal()

    wait_for("the write", lambda: host.exit_code == 0, 120, host.output)


def test_a_host_death_loses_what_was_not_synced(tmp_path):
    options = ["--topology=shared-nfs", "--requirement=MSG-7", "--nfs-mount-options=vers=4.2,noatime"]
    run = run_pytest(SUITES, tmp_path, *options, "--mutant=no-fsync", "-n0")

    result = run.scenario()
    assert "no_loss" in [finding["check"] for finding in result["findings"]], run.output
    assert "--nfs-mount-options=vers=4.2,noatime" in result["rerun"]
    assert "noatime,vers=4.2" in (run.folder / result["history"]).with_name("broker-1-host.log").read_text()
