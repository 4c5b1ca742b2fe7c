pytest_plugins = ["onemaster.fixtures.plugin"]
