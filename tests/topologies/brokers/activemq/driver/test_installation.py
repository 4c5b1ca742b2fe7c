from unittest.mock import Mock, sentinel

from onemaster.topologies.brokers.activemq.driver import installation


def test_database_jars_are_sought_until_they_are_found_and_no_longer(tmp_path, monkeypatch):
    search = Mock(side_effect=[None, sentinel.jars])
    monkeypatch.setattr(installation, "find_database_jars", search)
    found = installation.Installation(tmp_path)
    assert [found.database_jars for _ in range(3)] == [None, sentinel.jars, sentinel.jars]
