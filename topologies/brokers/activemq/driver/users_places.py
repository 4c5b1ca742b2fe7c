"""Which of a user's folders the sandbox shares among the nodes. No file proves a folder shared."""

from collections.abc import Iterator, Sequence

from onemaster.topologies.brokers.activemq.driver.settings import SCHEDULER_PLACE
from onemaster.topologies.brokers.activemq.lint import paths
from onemaster.topologies.brokers.activemq.lint.findings import LintFinding
from onemaster.topologies.brokers.activemq.xml.model import BrokerConfig

_SAY = f"--broker-set={SCHEDULER_PLACE}"


def assumed_of_the_store(configs: Sequence[BrokerConfig], findings: Sequence[LintFinding]) -> Iterator[str]:
    for config in configs:
        store = config.store.value
        for directory in (*store.directories, *store.indexes):
            yield f"assumed: {directory.text} is one folder for all nodes, on a mount whose locks work"
    for each in findings:
        if each.rule in ("store-unshared", "lock-unshared"):
            yield f"assumed to do no harm, and not tested: {each.file}:{each.line}: {each.message}"


def place_as_written(config: BrokerConfig) -> str:
    if config.scheduler.in_memory:
        return "memory"
    return "shared" if config.scheduler.directory.given else "by-name"


def scheduler_place(configs: Sequence[BrokerConfig]) -> tuple[str, str]:
    """With what to say of it. Sharing a folder that is not shared would pass MSG-5, so that takes a sign."""
    schedulers = [config.scheduler for config in configs]
    directory, as_written = schedulers[0].directory, place_as_written(configs[0])
    if any(each.in_memory for each in schedulers):
        return "memory", "took the scheduler's store to be in memory, as in the file"
    if any(each.purges and (not each.purges.known or each.purges.value) for each in schedulers):
        return "memory", "replaced: a scheduler's store that is purged at each start, with one in memory"
    if len({paths.normal(each.directory.text) for each in schedulers}) > 1:
        return "private", "took each node to have a scheduler store of its own, as in the files"
    if all(map(_looks_shared, configs)):
        said = f"assumed: the scheduler's folder, {directory.text}, is on a mount that all nodes share"
        return as_written, f"{said}; if not, give {_SAY}=private"
    said = f"assumed: the scheduler's folder, {directory.text}, is each node's own: nothing shows it shared"
    return "private", f"{said}; if all nodes share it, give {_SAY}={as_written}"


def _looks_shared(config: BrokerConfig) -> bool:
    directory = config.scheduler.directory
    stores = config.store.value.directories
    return paths.is_named_as_shared(directory) or any(paths.is_beside(directory, each) for each in stores)
