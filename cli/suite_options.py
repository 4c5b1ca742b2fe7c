"""The suite's options that other commands take, and pass on to it."""

import argparse

from onemaster.fixtures.running.options import parse_settings
from onemaster.topologies.brokers.choice import BrokerChoice

_PASSED_ON = (
    ("--broker", "NAME", "the broker under test"),
    ("--activemq-home", "DIR", "the ActiveMQ to test"),
    ("--runtime", "NAME", "where the nodes run"),
    ("--mutant", "NAME", "plant this bug in the reference broker"),
    ("--time-scale", "X", "multiply every period and deadline, for a slow machine"),
)


def add_suite_options(parser: argparse.ArgumentParser) -> None:
    for flag, metavar, help in _PASSED_ON:
        parser.add_argument(flag, metavar=metavar, help=help)
    parser.add_argument("--broker-set", action="append", default=[], metavar="KEY=VALUE", help="repeatable")
    parser.add_argument(
        "--broker-config", action="append", default=[], metavar="FILE", help="your activemq.xml"
    )


def suite_options(arguments: argparse.Namespace) -> list[str]:
    given = {flag: getattr(arguments, flag[2:].replace("-", "_")) for flag, *_ in _PASSED_ON}
    options = [f"{flag}={value}" for flag, value in given.items() if value is not None]
    options += (f"--broker-config={file}" for file in arguments.broker_config)
    return options + [f"--broker-set={pair}" for pair in arguments.broker_set]


def chosen_broker(arguments: argparse.Namespace) -> BrokerChoice:
    settings = parse_settings(arguments.broker_set)
    return BrokerChoice(
        arguments.broker, arguments.mutant, arguments.activemq_home, arguments.broker_config, settings
    )
