"""One private MySQL or MariaDB server on loopback."""

import shutil

from onemaster.topologies.contracts.ports import LOOPBACK, ReservedPort
from onemaster.topologies.databases.mysql.install import MySqlProgram
from onemaster.topologies.databases.mysql.server import SqlServer
from onemaster.topologies.system.processes import Process, scratch_folder


class MySqlServer(SqlServer):
    def __init__(self, program: MySqlProgram, password: str | None = None, server_id: int | None = None):
        self._port = ReservedPort()
        super().__init__(self._port.address, password, server_id, mariadb=program.is_mariadb)
        self.program = program
        self._folder = scratch_folder("mysql")
        self.log = self._folder / "mysqld.log"
        self.log.touch()
        shutil.copytree(program.template(), self._folder / "data")

    def launch(self) -> None:
        if self.running:
            return
        accounts = self._folder / "accounts.sql"
        accounts.write_text(self._accounts_script(LOOPBACK))
        command = [*self.program.command(self._folder / "data"), *self._serving_options()]
        self._process = Process([*command, f"--tmpdir={self._folder}", f"--init-file={accounts}"], self.log)

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def close(self) -> None:
        if self._process:
            self._process.kill()
        self._port.close()
        shutil.rmtree(self._folder, ignore_errors=True)
