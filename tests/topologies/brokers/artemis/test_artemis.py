import pytest

from onemaster.core.errors import SetupError
from onemaster.topologies.brokers.artemis.driver import ArtemisDriver
from support.suite_runs import SUITES, run_pytest


def test_the_users_own_release_outranks_the_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("ARTEMIS_HOME", str(tmp_path))
    with pytest.raises(SetupError, match=r"ARTEMIS_HOME: .* is no release of Artemis"):
        ArtemisDriver()
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/artemis-server-2.41.0.jar").touch()
    driver = ArtemisDriver()
    assert (driver.version, driver.software().folders) == ("2.41.0", (tmp_path,))


@pytest.mark.registry
def test_its_backup_takes_over(tmp_path, monkeypatch):
    monkeypatch.delenv("ARTEMIS_HOME", raising=False)
    options = "--broker=artemis --topology=shared-file --requirement=FAIL-1 --time-scale=2 -n0"
    run = run_pytest(SUITES, tmp_path, *options.split())
    assert (run.scenario()["verdict"], run.results["broker_version"]) == ("pass", "2.40.0"), run.output
