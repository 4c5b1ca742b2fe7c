import importlib
import pkgutil
import re

import onemaster.suites
from onemaster.fixtures.catalog.marks import REQUIREMENT_MARK
from onemaster.fixtures.catalog.requirements import REQUIREMENTS
from onemaster.reports.checks import CHECKS
from onemaster.topologies.kinds import TOPOLOGIES
from support.suite_runs import CHECKOUT


def test_every_requirement_has_a_scenario_on_each_of_its_topologies():
    covered = set()
    for module in pkgutil.iter_modules(onemaster.suites.__path__, "onemaster.suites."):
        for function in vars(importlib.import_module(module.name)).values():
            for mark in getattr(function, "pytestmark", ()):
                if mark.name == REQUIREMENT_MARK:
                    covered |= {(mark.args[0], topology) for topology in mark.args[1]}
    wanted = {
        (id, name)
        for id, requirement in REQUIREMENTS.items()
        for name, topology in TOPOLOGIES.items()
        if requirement.applies_to(topology)
    }
    assert wanted - covered == set()


def test_the_docs_list_every_requirement_with_its_topologies():
    rows = re.findall(
        r"^\| ([A-Z]+-\d+) \| ([FNDLPR ]+) \|", (CHECKOUT / "docs/requirements.md").read_text(), re.M
    )
    names = ("shared-file", "shared-nfs", "db-lock", "lease-db", "pure-master-slave", "replicated")
    letters = dict(zip("FNDLPR", map(TOPOLOGIES.get, names), strict=True))
    assert {id: on.replace(" ", "") for id, on in rows} == {
        id: "".join(letter for letter, topology in letters.items() if each.applies_to(topology))
        for id, each in REQUIREMENTS.items()
    }


def test_the_docs_describe_every_check():
    table = (CHECKOUT / "docs/checks.md").read_text().partition("## The checks")[2]
    assert set(re.findall(r"^\| `(\w+)` \|", table, re.M)) == set(CHECKS)
