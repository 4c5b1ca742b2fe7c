import re
import tomllib

import grimp

from support.suite_runs import CHECKOUT

# Bugs are planted in it from outside, by path, so its top-level modules stay. Each has a layer of its own.
LAYERED_BY_MODULE = "onemaster.broker_ref"


def test_the_picture_shows_just_the_layers_that_import_linter_holds():
    contracts = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    held = {each["containers"][0]: each["layers"] for each in contracts if each["type"] == "layers"}
    picture = (CHECKOUT / "docs/architecture.md").read_text().split("```text\n")[1].split("```")[0]
    drawn, path = {}, []
    for indent, name, layers in re.findall(
        r"^([│├└─ ]*)(\w+)/ +(.*)", re.sub(r"\n[│ ]+>", " >", picture), re.M
    ):
        path[len(indent) // 3 :] = [name]
        drawn[".".join(path)] = layers.split(" > ")
    assert drawn == held


def test_no_two_folders_import_each_other():
    graph = grimp.build_graph("onemaster", cache_dir=None)

    def folder(module):
        return module if graph.find_children(module) else module.rpartition(".")[0]

    arrows = {
        (folder(one), folder(other))
        for one in graph.modules
        for other in graph.find_modules_directly_imported_by(one)
    }
    mutual = {(one, other) for one, other in arrows if one < other and (other, one) in arrows}
    assert {pair for pair in mutual if pair[0] != LAYERED_BY_MODULE} == set()


def test_the_core_names_no_topology_and_no_broker():
    """Only a part's own modules may. `kinds/` has the topologies, and `brokers/` the brokers."""
    named = re.compile(
        r"import .*\b(SHARED_FILE|SHARED_NFS|DB_LOCK|LEASE_DB|PURE)\b"
        r"""|(==|!=| in) \(?["']"""
        r"""(shared-file|shared-nfs|db-lock|lease-db|pure-master-slave|activemq|reference)["']"""
    )
    folders = ("cli", "core", "fixtures", "suites", "topologies/contracts", "topologies/runtimes")
    files = (file for folder in folders for file in (CHECKOUT / folder).rglob("*.py"))
    assert [str(file) for file in files if named.search(file.read_text())] == []
