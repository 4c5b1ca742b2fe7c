import pytest

from onemaster.cli.main import main


@pytest.fixture
def report(capsys):
    """Runs `onemaster report`, and returns its exit code and all that it printed."""

    def run(*words):
        code = main(["report", *map(str, words)])
        return code, "".join(capsys.readouterr())

    return run
