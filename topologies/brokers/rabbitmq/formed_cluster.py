"""The stores of a newly formed cluster, kept in the cache. Forming one takes as long as a scenario."""

import os
import shutil
from contextlib import ExitStack, closing
from pathlib import Path

from onemaster.core.errors import HarnessError, SetupError
from onemaster.core.waiting import wait_for
from onemaster.topologies.brokers.rabbitmq import launch, log
from onemaster.topologies.brokers.rabbitmq.installation import Installation
from onemaster.topologies.brokers.rabbitmq.settings import PARTITION_HANDLING, defaults
from onemaster.topologies.contracts.layout import Layout
from onemaster.topologies.contracts.plan import NodePlan, imagined_plans, usual_mesh_address
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.system import user_cache
from onemaster.topologies.system.network.private_network import PrivateNetwork
from onemaster.topologies.system.processes import Process, scratch_folder

_PATIENCE_SECONDS = 300
_SLOW = 15  # no node is to be thought dead, however busy the machine


def entry(release: Installation, nodes: int) -> str:
    return f"rabbitmq-{release.version}-cluster-of-{nodes}"


def form(release: Installation, topology: Topology, nodes: int, target: Path) -> None:
    scratch = scratch_folder("rabbitmq")
    plans = imagined_plans(topology, scratch, Layout(nodes))
    settings = defaults(_SLOW) | {PARTITION_HANDLING: "ignore"}
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
        try:
            network = PrivateNetwork({plan.name: [] for plan in plans}, scratch / "network.log")
            cleanup.enter_context(closing(network))
            processes = []
            for plan in plans:
                plan.private_folder.mkdir()
                command = [*network.entering(plan.name), *launch.command(release, plan, settings)]
                processes.append(Process(command, plan.private_folder / "log"))
                cleanup.callback(processes[-1].kill)
            for process in processes:
                _await_start(process)
            for process in reversed(processes):
                process.terminate()
                process.wait(_PATIENCE_SECONDS)
        except HarnessError as error:
            raise SetupError(f"RabbitMQ {release.version} did not form a cluster: {error}") from error
        for plan in plans:
            shutil.copytree(str(plan.data_folder), target / plan.name)


def copy_into(release: Installation, plan: NodePlan) -> None:
    """If a cluster of its size and its addresses is kept. Otherwise the nodes find each other."""
    formed = user_cache.find_entry(entry(release, len(plan.members) + 1))
    if formed and plan.data_folder and plan.replication == usual_mesh_address(plan.name):
        shutil.copytree(formed / plan.name, plan.data_folder, copy_function=_copy_durably, dirs_exist_ok=True)


def _copy_durably(source: str, target: str) -> None:
    """Or a power loss would take it."""
    with open(target, "wb") as copy:
        copy.write(Path(source).read_bytes())
        copy.flush()
        os.fsync(copy.fileno())


def _await_start(process: Process) -> None:
    def is_up() -> bool:
        if not process.running:
            raise HarnessError(f"a node exited: {process.last_words()}")
        return log.is_up(process.output())

    wait_for("a node to start", is_up, _PATIENCE_SECONDS, process.last_words, every=0.1)
