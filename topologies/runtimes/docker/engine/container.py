"""One labelled container. Each fault returns only once it has taken hold."""

import os
import secrets
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onemaster.core.errors import HarnessError, SetupError
from onemaster.core.waiting import poll, wait_for
from onemaster.topologies.runtimes.docker.engine.connection import PATIENCE_SECONDS, asking_engine, client
from onemaster.topologies.runtimes.docker.engine.janitor import labels
from onemaster.topologies.runtimes.docker.engine.network import Network
from onemaster.topologies.system.processes import DEAD, last_words, start_time
from onemaster.topologies.system.starvation import Starvation

_EXIT_NOTICE_SECONDS = 30


@dataclass(frozen=True)
class ContainerSpec:
    name: str
    """For people: it begins the container's name, and is its host name if it has a network of its own."""
    image: str
    command: Sequence[str]
    """Replaces the image's entry point. It runs under Docker's init, so it gets signals as any process."""
    network: "Network | Container | None" = None
    """Given a container, it shares that one's address."""
    environment: Mapping[str, str] = field(default_factory=dict)
    writable: Sequence[Path] = ()
    """Of this machine. They appear under the same paths, as do the `read_only`."""
    read_only: Sequence[Path] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    """More keywords of the SDK's `containers.create`, such as cap_add, devices, tmpfs, mounts and user."""


def this_user() -> str:
    """For the option `user`, so that what a container writes in a scratch folder can be removed."""
    return f"{os.geteuid()}:{os.getegid()}"


class Container:
    def __init__(self, spec: ContainerSpec) -> None:
        """Creates and starts it. If it cannot start, it is removed."""
        self.name = spec.name
        self._network = spec.network
        self._exit_code: int | None = None
        self._init: tuple[int, str] | None = None
        self._starvation: Starvation | None = None
        self._address = ""
        unique = f"onemaster-{spec.name}-{secrets.token_hex(4)}"
        self.id = unique
        try:
            with asking_engine(f"start {spec.name}"):
                self.id = _launch(spec, unique)
            self._follow()
        except BaseException:
            with suppress(HarnessError):
                self.remove()
            raise

    @property
    def address(self) -> str:
        """On its network. It is there only while the container runs."""
        if isinstance(self._network, Container):
            return self._network.address
        if not self._address:
            raise HarnessError(f"{self.name} has no address: {self.last_words()}")
        return self._address

    @property
    def pid(self) -> int | None:
        """Of its init, while it runs."""
        init = self._init
        return init[0] if init and self.running else None

    @property
    def command_pid(self) -> int | None:
        with suppress(OSError, IndexError):
            return int(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()[0])
        return None

    @property
    def running(self) -> bool:
        """Read from /proc, because it is asked hundreds of times a second. A paused container runs."""
        init = self._init
        return init is not None and start_time(init[0]) == init[1]

    @property
    def exit_code(self) -> int | None:
        if self._exit_code is None and not self.running:
            with asking_engine(f"tell how {self.name} ended"):
                self._exit_code = int(client().api.wait(self.id, PATIENCE_SECONDS)["StatusCode"])
        return self._exit_code

    def restart(self) -> None:
        """Start it again after its end, with its files as they were."""
        if self.exit_code is None:
            raise HarnessError(f"{self.name} is already running")
        with asking_engine(f"restart {self.name}"):
            client().api.start(self.id)
        self._follow()
        self._exit_code = self._starvation = None

    def terminate(self, how: signal.Signals = signal.SIGTERM) -> None:
        """Ask it to stop, without waiting: how long that takes is for the caller to judge."""
        self._signal(how.name)

    def kill(self) -> None:
        self._signal("SIGKILL")
        self.wait(PATIENCE_SECONDS)

    def wait(self, seconds: float) -> None:
        wait_for(f"{self.name} to exit", lambda: not self.running, seconds, self.last_words)

    def pause(self) -> None:
        """With the cgroup freezer, which no process can notice."""
        with asking_engine(f"pause {self.name}"):
            client().api.pause(self.id)
        if not self._inspect()["State"]["Paused"]:
            raise HarnessError(f"{self.name} was paused, but Docker does not show it so")

    def resume(self) -> None:
        with asking_engine(f"resume {self.name}"):
            client().api.unpause(self.id)

    def starved_seconds(self) -> float:
        if self._starvation is None and (pid := self.command_pid):
            self._starvation = Starvation(pid)
        return self._starvation.seconds() if self._starvation and self.running else 0.0

    def execute(self, *command: str) -> str:
        """Run a command inside, to its end. Returns its output, and raises if it failed."""
        api = client().api
        with asking_engine(f"run {command[0]} in {self.name}"):
            execution = api.exec_create(self.id, list(command))["Id"]
            output = api.exec_start(execution).decode(errors="replace")
            failed = api.exec_inspect(execution)["ExitCode"]
        if failed:
            raise HarnessError(f"{command[0]} failed in {self.name}: {last_words(output)}")
        return str(output)

    def output(self) -> str:
        """All that it has logged, over all its starts."""
        with asking_engine(f"give the log of {self.name}"):
            return str(client().api.logs(self.id).decode(errors="replace"))

    def last_words(self) -> str:
        return last_words(self.output())

    def remove(self) -> None:
        """With its anonymous volumes. It is killed if need be."""
        from docker.errors import NotFound

        with asking_engine(f"remove {self.name}"), suppress(NotFound):
            client().api.remove_container(self.id, force=True, v=True)

    def _signal(self, name: str) -> None:
        try:
            with asking_engine(f"send {name} to {self.name}"):
                client().api.kill(self.id, name)
        except HarnessError:
            if self.running:  # or else it had just ended by itself
                raise

    def _inspect(self) -> dict[str, Any]:
        with asking_engine(f"describe {self.name}"):
            return dict(client().api.inspect_container(self.id))

    def _follow(self) -> None:
        about = self._inspect()
        self._starvation = None
        networks = about["NetworkSettings"]["Networks"] or {}
        self._address = next((each["IPAddress"] for each in networks.values()), "")
        pid = about["State"]["Pid"]
        started = start_time(pid) if pid else None
        try:
            ours = self.id in Path(f"/proc/{pid}/cgroup").read_text()
        except OSError:
            ours = False
        if ours and started not in (None, DEAD):
            self._init = pid, str(started)
            return
        self._init = None
        # Either it has exited already, and the engine is about to say so, or it is hidden from us.
        if not poll(lambda: not self._inspect()["State"]["Running"], _EXIT_NOTICE_SECONDS, every=0.05):
            raise SetupError(
                f"the processes of {self.name} cannot be seen in /proc. Run on the engine's own host, "
                "as a user who may see root's processes, or in a container with --network=host --pid=host."
            )


def _launch(spec: ContainerSpec, name: str) -> str:
    from docker.types import LogConfig
    from testcontainers.core.config import testcontainers_config
    from testcontainers.core.container import DockerContainer

    testcontainers_config.ryuk_disabled = True  # the janitor does its job
    options: dict[str, Any] = {
        "entrypoint": list(spec.command),
        "labels": labels(),
        "init": True,
        "log_config": LogConfig(type="json-file", config={}),  # the engine's default may not be readable
        "use_config_proxy": False,
    }
    if isinstance(spec.network, Container):
        # Naming `network` at all keeps testcontainers from searching for one.
        options |= {"network": None, "network_mode": f"container:{spec.network.id}"}
    else:
        options |= {"hostname": spec.name, "network": spec.network.handle.name if spec.network else "none"}
    options |= spec.options
    container = DockerContainer(spec.image, {"timeout": PATIENCE_SECONDS}, name=name)
    container.image = spec.image  # without the user's prefix for a hub's images
    container.with_envs(**spec.environment).with_kwargs(**{k: v for k, v in options.items() if k != "tmpfs"})
    container.tmpfs.update(options.get("tmpfs", {}))
    for folders, mode in ((spec.read_only, "ro"), (spec.writable, "rw")):
        for folder in folders:
            container.with_volume_mapping(folder, str(folder), mode)
    try:
        return container.start().get_container_id()
    finally:
        container.get_docker_client().client.close()
