"""A node's settings: their names, their types, and the combinations that are refused."""

import json
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from onemaster.broker_ref.errors import Refusal
from onemaster.core.errors import SetupError
from onemaster.core.text import read_bytes, read_toml

_MIB = 1024 * 1024
_MAX_NUMBER = 2**31 - 1
_DATABASE_PORTS = {"mysql": 3306, "postgresql": 5432}


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class DataSource:
    address: Address
    user: str
    password: str = field(repr=False)
    schema: str
    engine: str = "mysql"


@dataclass(frozen=True)
class Settings:
    """Periods are in milliseconds and sizes in bytes."""

    broker_name: str = "localhost"
    listen: Address = Address("127.0.0.1", 61613)  # noqa: RUF009
    status_listen: Address = Address("127.0.0.1", 0)  # noqa: RUF009
    data_source: DataSource | None = None
    data_directory: Path | None = None
    scheduler_directory: Path | None = None
    locker: str = "file"
    lock_keep_alive_period: int = 2000
    lock_acquire_sleep_interval: int = 10000
    lease_holder_id: str | None = None
    max_allowable_diff_from_db_time: int = 0
    fail_if_locked: bool = False
    lock_session_timeout: int | None = None
    network_timeout: int = 10000
    replication_listen: Address | None = None
    master_connector_uri: Address | None = None
    user_name: str = ""
    password: str = field(default="", repr=False)
    wait_for_slave: bool = False
    shutdown_on_master_failure: bool = False
    shutdown_on_slave_failure: bool = False
    replication_timeout: int = 10000
    client_login: str | None = None
    client_passcode: str | None = field(default=None, repr=False)
    maximum_connections: int = 1000
    maximum_redeliveries: int = 0
    max_frame_size: int = 8 * _MIB
    max_transaction_size: int = 8 * _MIB
    max_pending_size: int = 32 * _MIB
    memory_limit: int = 64 * _MIB
    journal_max_file_length: int = 16 * _MIB  # small enough that malloc reuses the memory in recovery

    @property
    def topology(self) -> str:
        if self.replication_listen or self.master_connector_uri:
            return "pure-master-slave"
        return {"lease": "lease-db", "row": "db-lock", "file": "shared-file"}[self.locker]

    @property
    def lock_session_seconds(self) -> int:
        """MySQL counts `wait_timeout` in whole seconds."""
        return math.ceil((self.lock_session_timeout or self.lock_keep_alive_period + 2000) / 1000)


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("must be text")
    try:
        str(value).encode()
    except UnicodeEncodeError:
        raise ValueError("must be UTF-8 text") from None
    return str(value)


def _name(value: object) -> str:
    if not 0 < len(_text(value).encode()) <= 200:
        raise ValueError("must have 1 to 200 bytes")
    return _text(value)


def _path(value: object) -> Path:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError("must be a path")
    try:
        os.fsencode(value)
    except UnicodeEncodeError:
        raise ValueError("must be a path that this locale can spell") from None
    return Path(value)


def _flag(value: object) -> bool:
    if str(value).strip().lower() not in ("true", "false"):
        raise ValueError("must be true or false")
    return str(value).strip().lower() == "true"


def _number(least: int, most: int = _MAX_NUMBER) -> Callable[[object], int]:
    def parse(value: object) -> int:
        text = str(value).strip()
        if not (text.isascii() and text.isdigit() and len(text) < 20 and least <= int(text) <= most):
            raise ValueError(f"must be a whole number from {least} to {most}")
        return int(text)

    return parse


def _locker(value: object) -> str:
    if value not in ("lease", "row", "file"):
        raise ValueError("must be lease, row or file")
    return str(value)


def _split_url(value: object, form: str, default_port: int | None = None) -> tuple[SplitResult, Address]:
    try:
        url = urlsplit(_text(value).strip())
        port = default_port if url.port is None else url.port
        (url.hostname or "").encode("idna")
    except ValueError:
        raise ValueError(f"must look like {form}") from None
    if url.scheme != form.partition(":")[0] or not url.hostname or port is None or url.query or url.fragment:
        raise ValueError(f"must look like {form}")
    return url, Address(url.hostname, port)


def _address(scheme: str) -> Callable[[object], Address]:
    def parse(value: object) -> Address:
        form = f"{scheme}://127.0.0.1:PORT"
        url, address = _split_url(value, form)
        if url.path.strip("/") or url.username is not None:
            raise ValueError(f"must look like {form}")
        return address

    return parse


def _data_source(value: object) -> DataSource:
    engine = _text(value).strip().partition(":")[0].lower()
    if engine not in _DATABASE_PORTS:
        raise ValueError("must look like mysql://USER:PASSWORD@HOST:PORT/SCHEMA, or begin postgresql://")
    form = f"{engine}://USER:PASSWORD@HOST:PORT/SCHEMA"
    url, address = _split_url(value, form, _DATABASE_PORTS[engine])
    if not url.username or not url.path.strip("/"):
        raise ValueError(f"must look like {form}")
    user, password, schema = map(unquote, (url.username, url.password or "", url.path[1:]))
    return DataSource(address, user, password, schema, engine)


class _Setting(NamedTuple):
    attribute: str
    parse: Callable[[object], object]
    topologies: tuple[str, ...] = ()  # where it applies; empty for everywhere


_LEASE, _ROW, _FILE, _PURE = ("lease-db",), ("db-lock",), ("shared-file",), ("pure-master-slave",)
_SECRET = ("dataSource", "password", "clientPasscode")

_SETTINGS = {
    "brokerName": _Setting("broker_name", _name),
    "listen": _Setting("listen", _address("stomp")),
    "statusListen": _Setting("status_listen", _address("http")),
    "dataSource": _Setting("data_source", _data_source, _LEASE + _ROW),
    "dataDirectory": _Setting("data_directory", _path, _FILE + _PURE),
    "schedulerDirectory": _Setting("scheduler_directory", _path, _FILE),
    "locker": _Setting("locker", _locker),
    "lockKeepAlivePeriod": _Setting("lock_keep_alive_period", _number(0)),
    "lockAcquireSleepInterval": _Setting("lock_acquire_sleep_interval", _number(1)),
    "leaseHolderId": _Setting("lease_holder_id", _name, _LEASE),
    "maxAllowableDiffFromDBTime": _Setting("max_allowable_diff_from_db_time", _number(0), _LEASE),
    "failIfLocked": _Setting("fail_if_locked", _flag),
    "lockSessionTimeout": _Setting("lock_session_timeout", _number(1), _ROW),
    "networkTimeout": _Setting("network_timeout", _number(1), _LEASE + _ROW),
    "replicationListen": _Setting("replication_listen", _address("tcp"), _PURE),
    "masterConnectorURI": _Setting("master_connector_uri", _address("tcp"), _PURE),
    "userName": _Setting("user_name", _text, _PURE),
    "password": _Setting("password", _text, _PURE),
    "waitForSlave": _Setting("wait_for_slave", _flag, _PURE),
    "shutdownOnMasterFailure": _Setting("shutdown_on_master_failure", _flag, _PURE),
    "shutdownOnSlaveFailure": _Setting("shutdown_on_slave_failure", _flag, _PURE),
    "replicationTimeout": _Setting("replication_timeout", _number(100), _PURE),
    "clientLogin": _Setting("client_login", _name),
    "clientPasscode": _Setting("client_passcode", _text),
    "maximumConnections": _Setting("maximum_connections", _number(1)),
    "maximumRedeliveries": _Setting("maximum_redeliveries", _number(0)),
    "maxFrameSize": _Setting("max_frame_size", _number(1024, 256 * _MIB)),
    "maxTransactionSize": _Setting("max_transaction_size", _number(1024, 256 * _MIB)),
    "maxPendingSize": _Setting("max_pending_size", _number(1024)),
    "memoryLimit": _Setting("memory_limit", _number(0, 2**40)),
    "journalMaxFileLength": _Setting("journal_max_file_length", _number(4096, 1024 * _MIB), _FILE + _PURE),
}
SETTING_NAMES = tuple(_SETTINGS)


def read_config(path: Path) -> dict[str, object]:
    """TOML is for people. JSON is for programs, and spares each start the search for an encoding."""
    try:
        return dict(json.loads(read_bytes(path))) if path.suffix == ".json" else read_toml(path)
    except (ValueError, TypeError, RecursionError) as error:
        raise Refusal(f"{path}: cannot be read as a JSON object: {error}") from None
    except SetupError as error:
        raise Refusal(str(error)) from None


def parse_settings(given: Mapping[str, object]) -> Settings:
    if unknown := [name for name in given if name not in _SETTINGS]:
        raise Refusal(f"unknown setting {', '.join(unknown)}; the valid ones are {', '.join(SETTING_NAMES)}")
    values: dict[str, Any] = {"locker": "lease" if "dataSource" in given else "file"}
    problems = []
    for name, value in given.items():
        try:
            values[_SETTINGS[name].attribute] = _SETTINGS[name].parse(value)
        except ValueError as error:
            problems.append(f"{name} {error}" + ("" if name in _SECRET else f", not {value!r}"))
    settings = Settings(**values)
    problems = problems or _store_problems(settings) or _misplaced(settings, given) + _unsafe(settings)
    if problems:
        raise Refusal("; ".join(problems))
    return settings


def _store_problems(settings: Settings) -> list[str]:
    if (settings.data_source is None) == (settings.data_directory is None):
        return ["give either dataDirectory (--data-dir) or dataSource, and not both"]
    if (settings.locker == "file") != (settings.data_source is None):
        return [f"locker={settings.locker} needs {'dataDirectory' if settings.data_source else 'dataSource'}"]
    if settings.replication_listen and settings.master_connector_uri:
        return [
            "give replicationListen on the master and masterConnectorURI on the slave, not both on one node"
        ]
    if settings.data_source and settings.topology in _PURE:
        return ["replicationListen and masterConnectorURI need dataDirectory, not dataSource"]
    return []


def _misplaced(settings: Settings, given: Mapping[str, object]) -> list[str]:
    return [
        f"{name} applies to {' and '.join(places)}, but these settings make a {settings.topology} node"
        for name in given
        if (places := _SETTINGS[name].topologies) and settings.topology not in places
    ]


def _unsafe(settings: Settings) -> list[str]:
    keep_alive, interval = settings.lock_keep_alive_period, settings.lock_acquire_sleep_interval
    problems = []
    if settings.locker == "lease" and not 0 < keep_alive < interval:
        problems.append(
            f"lockKeepAlivePeriod ({keep_alive}) must be above 0 and below lockAcquireSleepInterval "
            f"({interval}), or the lease runs out before it is renewed"
        )
    elif keep_alive == 0:
        problems.append("lockKeepAlivePeriod=0 is unsafe: the master would never notice a lost lock")
    if settings.lock_session_timeout is not None and settings.lock_session_timeout <= keep_alive:
        problems.append(
            f"lockSessionTimeout ({settings.lock_session_timeout}) must be above lockKeepAlivePeriod "
            f"({keep_alive}), or the database ends the lock's session between keep-alives"
        )
    if (settings.client_login is None) != (settings.client_passcode is None):
        problems.append("clientLogin and clientPasscode go together")
    return problems
