from unittest.mock import Mock, sentinel

from onemaster.topologies.brokers.activemq.driver import installation


def test_database_jars_are_sought_until_they_are_found_and_no_longer(tmp_path, monkeypatch):
    search = Mock(side_effect=[None, sentinel.jars])
    monkeypatch.setattr(installation, "find_database_jars", search)
    found = installation.Installation(tmp_path)
    assert [found.database_jars for _ in range(3)] == [None, sentinel.jars, sentinel.jars]


def test_the_jdbc_driver_is_that_of_the_database_in_use(tmp_path):
    (tmp_path / "lib").mkdir()
    for name in ("mariadb-java-client", "postgresql", "commons-dbcp2", "commons-pool2", "commons-logging"):
        (tmp_path / f"lib/{name}-1.0.jar").touch()
    found = installation.Installation(tmp_path)
    before = found.database_jars.scheme
    found.use_database("postgresql")
    assert (before, found.database_jars.scheme) == ("mariadb", "postgresql")
