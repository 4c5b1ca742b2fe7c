import os

import pytest

from onemaster.cli.main import main
from onemaster.topologies.databases.mysql.server import MySql
from onemaster.topologies.databases.postgresql.server import PostgreSql
from onemaster.topologies.runtimes.local.runtime import LocalPlace

NEEDS = {"cluster", "database", "activemq", "spark", "browser", "fuse", "tools", "registry", "docker"}
NEEDS |= {"namespaces", "rabbitmq"}
IMPLIED = {
    "mysql_url": "database",
    "postgresql_url": "database",
    "activemq": "activemq",
    "spark": "spark",
    "audit": "spark",
    "docker": "docker",
}
"""The need that a fixture, or a test's own folder, implies."""


@pytest.fixture(scope="session")
def mysql_url():
    """Call it for the URL of a new, empty schema on a real server."""
    yield from _urls(MySql)


@pytest.fixture(scope="session")
def postgresql_url():
    yield from _urls(PostgreSql)


def _urls(kind):
    server = kind(LocalPlace(kind.name))
    server.start()

    def new_url():
        login = server.new_login()
        return f"{login.kind}://{login.user}:{login.password}@{login.address}/{login.schema}"

    yield new_url
    server.place.close()


@pytest.fixture
def report(capsys):
    """Runs `onemaster report`, and returns its exit code and all that it printed."""

    def run(*words):
        code = main(["report", *map(str, words)])
        return code, "".join(capsys.readouterr())

    return run


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        for name in (*item.fixturenames, *item.path.parts[-2:-1]):
            if name in IMPLIED:
                item.add_marker(IMPLIED[name])
        if NEEDS & {mark.name for mark in item.iter_markers()}:
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skips_in_ci((yield))


def _refuse_skips_in_ci(report):
    """CI installs all that the tests need, so a skip there means that its set-up has rotted."""
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI expects no skip: {report.longrepr[2]}"
    return report
