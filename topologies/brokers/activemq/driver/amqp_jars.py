"""ActiveMQ's AMQP module, which its own releases hold and Debian's package lacks."""

from functools import partial
from pathlib import Path

from onemaster.topologies.system import maven, user_cache

_PROTON = "org.apache.qpid:proton-j:0.33.10"


def find_amqp_jars(version: str) -> list[Path]:
    folder = user_cache.find_entry(f"activemq-amqp-{version}")
    return sorted(folder.glob("*.jar")) if folder else []


def install_amqp_jars(version: str) -> None:
    artifacts = (f"org.apache.activemq:activemq-amqp:{version}", _PROTON)
    user_cache.ensure_entry(f"activemq-amqp-{version}", partial(maven.fetch, artifacts))
