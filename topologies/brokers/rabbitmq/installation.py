"""Which RabbitMQ is run: the one that the user names, or conda-forge's."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.topologies.system.user_cache import cache_root

PACKAGE = ("rabbitmq-server", "3.13.7")
"""The last release that has both sorts of queue."""
VARIABLE = "RABBITMQ_HOME"
_CORE = "plugins/rabbit_common-[0-9]*"


@dataclass(frozen=True)
class Installation:
    home: Path
    erlang: Path
    """The folder of `erl` and `epmd`."""
    version: str
    is_the_users: bool = False

    @property
    def has_mirrored_queues(self) -> bool:
        return self.version.startswith("3.")


def chosen_installation() -> Installation:
    """conda-forge's need not be there yet."""
    if (named := os.environ.get(VARIABLE)) is None:
        prefix = cache_root() / "-".join(PACKAGE)
        return Installation(prefix / "lib/rabbitmq", prefix / "bin", PACKAGE[1])
    if not named.strip():
        raise SetupError(f"{VARIABLE} is empty. Set it, or unset it to test RabbitMQ {PACKAGE[1]}")
    home = Path(named).expanduser().resolve()
    # Debian's and Red Hat's packages keep the release one folder further down.
    core = next((found for pattern in (_CORE, f"lib/*/{_CORE}") for found in home.glob(pattern)), None)
    if core is None:
        raise SetupError(f"{VARIABLE}: {named} is no release of RabbitMQ: it has no plugins/rabbit_common")
    beside = home.parent.parent / "bin"  # as in a conda environment
    if not (erl := shutil.which("erl", path=beside) or shutil.which("erl")):
        raise SetupError(f"{VARIABLE}: there is no erl to run {named} with: put Erlang on PATH")
    version = core.name.removeprefix("rabbit_common-").removesuffix(".ez")
    return Installation(core.parent.parent, Path(erl).parent, version, is_the_users=True)
