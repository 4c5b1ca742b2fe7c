"""A MariaDB server in a container. Its data is in the container, and lasts over its restarts."""

import shutil

from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.databases.mysql.server import SqlServer, small_server_options
from onemaster.topologies.runtimes.docker.engine.container import Container, ContainerSpec
from onemaster.topologies.runtimes.docker.images.building import ensure_image
from onemaster.topologies.runtimes.docker.images.recipes import MARIADB
from onemaster.topologies.system.processes import scratch_folder


class MariaDbContainer(SqlServer):
    def __init__(
        self, name: str, seat: Container, address: Address, password: str | None, server_id: int | None
    ) -> None:
        super().__init__(address, password, server_id, mariadb=True)
        self._name = name
        self._seat = seat
        self._folder = scratch_folder("mariadb")
        self._container: Container | None = None

    def launch(self) -> None:
        if self._container is None:
            self._process = self._container = Container(self._spec())
        elif not self.running:
            self._container.restart()

    def output(self) -> str:
        return self._container.output() if self._container else ""

    def close(self) -> None:
        if self._container:
            self._container.remove()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _spec(self) -> ContainerSpec:
        accounts = self._folder / "accounts.sql"
        accounts.write_text(self._accounts_script("%"))
        command = ["mariadbd", *small_server_options("/data", mariadb=True), *self._serving_options()]
        command += ["--user=root", f"--init-file={accounts}"]
        return ContainerSpec(self._name, ensure_image(MARIADB), command, self._seat, read_only=[self._folder])
