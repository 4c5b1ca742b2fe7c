"""`python -m onemaster.topologies.docker COMMAND`: run it beside the user's engine, or else a private one."""

import argparse
import itertools
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from onemaster.core.errors import SetupError
from onemaster.core.options import Given
from onemaster.topologies.brokers.choice import BrokerChoice, broker_flags
from onemaster.topologies.databases import DATABASES
from onemaster.topologies.kinds import TOPOLOGIES
from onemaster.topologies.runtimes.docker.engine.connection import why_no_engine
from onemaster.topologies.runtimes.docker.engine.private_engine import (
    run_beside_private_engine,
    why_no_private_engine,
)
from onemaster.topologies.runtimes.docker.images import building, toxiproxy_install
from onemaster.topologies.runtimes.docker.images.recipes import PLATFORMS
from onemaster.topologies.runtimes.docker.needs import recipes_for

_BAD_SET_UP = 2
_INTERRUPTED = 130


def _say(news: str) -> None:
    print(f"onemaster: {news}", file=sys.stderr, flush=True)


def _download_for(command: Sequence[str], all_images: bool) -> None:
    """All that the command's broker needs on its --topology, or on every topology if it names none."""
    given, flags = Given(), ["--topology", "--database", *(flag.name for flag in broker_flags())]
    for word, following in itertools.pairwise([*command, ""]):
        flag, equals, value = word.partition("=")
        if flag in flags:
            given.setdefault(flag, []).append(value if equals else following)
    names = [name.strip().lower() for name in given.names("--topology")]
    every = all_images or not names or "all" in names
    broker = BrokerChoice(given)
    driver = broker.open()
    wanted = given.one("--database") or broker.imported.database or driver.databases[0]
    databases = list(DATABASES) if all_images else [DATABASES.chosen("--database", wanted).name]
    recipes = list(PLATFORMS.values()) if all_images else []
    with closing(driver):
        for name, topology in TOPOLOGIES.items():
            if (every or name in names) and not driver.cannot_run(topology):
                driver.prepare(topology, _say)
                recipes += (
                    each for kind in databases for each in recipes_for(topology, driver.software(), kind)
                )
    with ThreadPoolExecutor() as pool:
        # The longest of them, and independent of the rest.
        toxiproxy = pool.submit(toxiproxy_install.ensure_toxiproxy, _say)
        for recipe in sorted(recipes, key=lambda recipe: bool(recipe.programs)):
            building.download(recipe, _say)
        toxiproxy.result()


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m onemaster.topologies.docker",
        description="Run a command beside your Docker engine; with none, as root, beside a private one.",
    )
    parser.add_argument("--private", action="store_true", help="start a private engine in any case")
    parser.add_argument("--all-images", action="store_true", help="download for every platform and topology")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND...")
    arguments = parser.parse_args()
    if not (command := arguments.command[arguments.command[:1] == ["--"] :]):
        parser.error("give a command, such as: pytest suites/ --runtime=docker")
    try:
        no_engine = "was asked for a private engine" if arguments.private else why_no_engine()
        if not no_engine:
            try:
                os.execvp(command[0], command)
            except OSError as error:
                raise SetupError(f"cannot run {command[0]}: {error.strerror}") from error
        if obstacle := why_no_private_engine():
            raise SetupError(f"this {no_engine}; {obstacle}")
        _download_for(command, arguments.all_images)
        return run_beside_private_engine(command)
    except SetupError as error:
        _say(str(error))
        return _BAD_SET_UP
    except KeyboardInterrupt:
        return _INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
