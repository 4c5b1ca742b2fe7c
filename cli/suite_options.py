"""The suite's options that other commands take, and pass on to it."""

import argparse

_PASSED_ON = (
    ("--broker", "NAME", "the broker under test"),
    ("--runtime", "NAME", "where the nodes run"),
    ("--mutant", "NAME", "plant this bug in the reference broker"),
    ("--time-scale", "X", "multiply every period and deadline, for a slow machine"),
)


def add_suite_options(parser: argparse.ArgumentParser) -> None:
    for flag, metavar, help in _PASSED_ON:
        parser.add_argument(flag, metavar=metavar, help=help)
    parser.add_argument("--broker-set", action="append", default=[], metavar="KEY=VALUE", help="repeatable")


def suite_options(arguments: argparse.Namespace) -> list[str]:
    given = {flag: getattr(arguments, flag[2:].replace("-", "_")) for flag, *_ in _PASSED_ON}
    options = [f"{flag}={value}" for flag, value in given.items() if value is not None]
    return options + [f"--broker-set={pair}" for pair in arguments.broker_set]
