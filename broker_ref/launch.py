"""The broker's command line, shared by `onemaster broker` and `python -m onemaster.broker_ref`."""

import argparse
import gc
import json
import signal
import sys
from pathlib import Path

from onemaster.broker_ref.errors import Refusal, Shutdown
from onemaster.broker_ref.mutants import MUTANTS, Mutant
from onemaster.broker_ref.settings import SETTING_NAMES, Settings, parse_settings, read_config

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", type=Path, metavar="FILE", help="a flat TOML file of settings, or a .json one")
    add("--data-dir", metavar="DIR", help="keep a journal here (dataDirectory)")
    add("--listen", metavar="stomp://HOST:PORT", help="the client port (default: stomp://127.0.0.1:61613)")
    add("--status-listen", metavar="http://HOST:PORT", help="the status port (default: a free one, logged)")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="any setting; repeatable")
    add("--mutant", metavar="NAME", help="run with a planted bug")
    add("--check", action="store_true", help="check the settings and exit")
    add("--describe", action="store_true", help="print the settings' and the mutants' names as JSON")


def run(arguments: argparse.Namespace) -> int:
    if arguments.describe:
        print(
            json.dumps({"settings": SETTING_NAMES, "mutants": [each.describe() for each in MUTANTS.values()]})
        )
        return 0
    try:
        settings = parse_settings(_given_settings(arguments))
        if arguments.mutant is not None and arguments.mutant not in MUTANTS:
            raise Refusal(f"unknown mutant {arguments.mutant}; the valid ones are {', '.join(MUTANTS)}")
        if not arguments.check:
            _run_node(settings, MUTANTS.get(arguments.mutant))
    except Shutdown as cause:
        print(f"onemaster: {cause}", file=sys.stderr)
        return cause.exit_code
    return 0


def _given_settings(arguments: argparse.Namespace) -> dict[str, object]:
    given = read_config(arguments.config) if arguments.config else {}
    flags = {
        "dataDirectory": arguments.data_dir,
        "listen": arguments.listen,
        "statusListen": arguments.status_listen,
    }
    given.update((name, value) for name, value in flags.items() if value is not None)
    for assignment in arguments.set:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise Refusal(f"--set takes KEY=VALUE, not {assignment!r}")
        given[name.strip()] = value
    return given


def _run_node(settings: Settings, mutant: Mutant | None) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):  # until the event loop takes them over
        signal.signal(number, lambda *_: sys.exit(0))

    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)  # which spares a start a tenth of its time

    # Imported late, so that --check and --describe are quick.
    import logging

    import uvloop

    from onemaster.broker_ref.assembly import Assembly

    name = settings.broker_name.replace("%", "%%")
    logging.basicConfig(level=logging.INFO, format=f"%(asctime)s %(levelname)s {name}: %(message)s")
    if mutant:
        logging.warning("running with the planted bug %s, made for %s", mutant.name, mutant.topology)
    assembly = (mutant.assembly_type() if mutant else Assembly)(settings)
    sys.setswitchinterval(0.001)  # a store thread that is back from fsync should not wait 5 ms for the GIL

    async def run_node() -> None:
        await assembly.node_type(assembly).run()

    uvloop.run(run_node())
    for number in (signal.SIGTERM, signal.SIGINT):  # a second signal must not spoil the exit code
        signal.signal(number, signal.SIG_IGN)
