"""The NFS server's container: nfs-ganesha, and the packet filter between it and each host."""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

from onemaster.topologies.runtimes.docker.nfs.inside.orders import Failure, run, serve, wait_until
from onemaster.topologies.runtimes.docker.nfs.inside.places import EXPORT, read_settings

_CONFIG = Path("/run/ganesha.conf")
_MONITORED = Path("/var/lib/nfs/sm")
_LONGEST_GRACE = 180  # that nfs-ganesha accepts


class Server:
    def __init__(self, version: int, lease: int) -> None:
        self._version = version
        self._lease = lease
        # A host may wait for a whole lease before it dials again. NFSv4.1 ends this early, once all have.
        self._grace = min(2 * lease, _LONGEST_GRACE)
        self._ganesha: subprocess.Popen[str] | None = None
        self._heard: list[str] = []
        for folder in ("/run/rpcbind", "/run/ganesha", "/var/lib/nfs/ganesha"):
            os.makedirs(folder, exist_ok=True)
        if version == 3:
            run("rpcbind")
            run("rpc.statd", "--no-notify")

    def start(self) -> None:
        restart = self._ganesha is not None
        _CONFIG.write_text(self._configuration(graceless=not restart))
        # It makes rpc.statd forget the hosts at its start, and they must be told only once it listens.
        for host in _MONITORED.glob("*"):
            shutil.copy(host, _MONITORED.with_suffix(".bak"))
        command = ["ganesha.nfsd", "-F", "-L", "STDERR", "-f", str(_CONFIG)]
        self._ganesha = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace")
        self._heard = []
        threading.Thread(target=_copy_log, args=(self._ganesha, self._heard), daemon=True).start()
        self._await_words("NFS SERVER INITIALIZED")
        # It says that even when it exports nothing.
        if troubles := [line for line in self._heard if ":EXPORT :CRIT" in line or ":CONFIG :CRIT" in line]:
            raise Failure(troubles[0].strip())
        if restart:
            if self._version == 3:
                run("sm-notify", "-f")
            self._await_words("NOT IN GRACE")

    def kill(self) -> None:
        if self._ganesha is None or self._ganesha.poll() is not None:
            raise Failure("nfs-ganesha had already exited")
        self._ganesha.kill()
        self._ganesha.wait()

    def _await_words(self, words: str) -> None:
        def said() -> bool:
            if self._ganesha and (code := self._ganesha.poll()) is not None:
                raise Failure(f"nfs-ganesha exited with code {code}: {''.join(self._heard[-1:]).strip()}")
            return any(words in line for line in self._heard)

        wait_until(said, f"nfs-ganesha to log {words!r}", self._grace + 60)

    def _configuration(self, *, graceless: bool) -> str:
        return f"""
            NFS_CORE_PARAM {{
                Protocols = {self._version}; Bind_addr = 0.0.0.0; MNT_Port = 20048; NLM_Port = 32803;
                Enable_NLM = {str(self._version == 3).lower()}; Enable_RQUOTA = false;
            }}
            NFSV4 {{
                Lease_Lifetime = {self._lease}; Grace_Period = {self._grace};
                Graceless = {str(graceless).lower()}; Only_Numeric_Owners = true;
            }}
            NFS_KRB5 {{ Active_krb5 = false; }}
            EXPORT {{
                Export_Id = 1; Path = {EXPORT}; Pseudo = {EXPORT}; Protocols = {self._version};
                Access_Type = RW; Squash = No_Root_Squash; SecType = sys; PrivilegedPort = false;
                FSAL {{ Name = VFS; }}
            }}
        """


def filter_packets(rules: str) -> None:
    run("nft", "-f", "-", given=rules)


def count_packets(table: str) -> dict[str, int]:
    listing = json.loads(run("nft", "--json", "list", "counters", "table", "ip", table))["nftables"]
    return {each["counter"]["name"]: each["counter"]["packets"] for each in listing if "counter" in each}


def _copy_log(ganesha: subprocess.Popen[str], heard: list[str]) -> None:
    assert ganesha.stderr
    for line in ganesha.stderr:
        heard.append(line)
        print(line, end="", flush=True)


def main() -> None:
    settings = read_settings()
    server = Server(settings["version"], settings["lease"])
    serve(settings["secret"], [server.start, server.kill, filter_packets, count_packets])


if __name__ == "__main__":
    main()
