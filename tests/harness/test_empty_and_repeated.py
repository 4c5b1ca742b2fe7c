"""What an unset variable, or an option pasted twice, leaves on a command line."""

import pytest

from onemaster.cli.main import main
from onemaster.fixtures.running.flags import GROUPS
from onemaster.fixtures.running.options import RunOptions
from onemaster.topologies.errors import SetupError
from support.suite_runs import SUITES, onemaster, run_pytest

WITH_A_VALUE = [flag for group in GROUPS.values() for flag in group if flag.metavar]


class Reader:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config):
        raise Read(RunOptions.read(config))
        yield


class Read(Exception):
    pass


def options_of(*words):
    with pytest.raises(Read) as read:
        pytest.main([str(SUITES), "-c", str(SUITES / "installed.ini"), *words], plugins=[Reader()])
    return read.value.args[0]


@pytest.mark.parametrize("flag", [flag.name for flag in WITH_A_VALUE])
@pytest.mark.parametrize("value", ["", " "])
def test_no_option_of_the_suite_may_be_empty(flag, value):
    with pytest.raises(SetupError, match=f"{flag} is empty"):
        options_of(f"{flag}={value}")


@pytest.mark.parametrize("flag", [flag.name for flag in WITH_A_VALUE if not flag.repeatable])
def test_a_second_value_is_refused(flag):
    with pytest.raises(SetupError, match=f"{flag} takes one value, and was given both '1' and '2'"):
        options_of(f"{flag}=1", flag, "2")


def test_the_same_value_twice_and_the_command_line_above_addopts_are_fine(monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "--repeat=3 --time-scale=4")
    options = options_of("--repeat=2", "--repeat=2", "--topology=lease-db", "--topology=db-lock")
    assert (options.repeat, options.scale, len(options.topologies)) == (2, 4, 2)


@pytest.mark.parametrize("words", [["--activemq-home="], ["--activemq-home", ""], [""]])
def test_run_refuses_an_empty_word(tmp_path, words):
    refused = onemaster("run", *words, cwd=tmp_path)
    assert (refused.returncode, "is empty" in refused.stderr) == (4, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "words",
    [
        ["check", ""],
        ["report", ""],
        ["report", "run", "--out="],
        ["replay", "a.toml", "--mutant", ""],
        ["explore", "--activemq-home="],
        ["mutants", "--run-dir="],
    ],
)
def test_other_commands_refuse_an_empty_word(capsys, words):
    assert main(words) == 2
    assert "is empty" in capsys.readouterr().err


@pytest.mark.parametrize(
    "words",
    [
        ["explore", "--topology=db-lock", "--topology=lease-db"],
        ["replay", "a.toml", "--broker=activemq", "--broker=reference"],
        ["check", "a.jsonl", "--settle=1", "--settle=2"],
    ],
)
def test_other_commands_refuse_a_second_value(capsys, words):
    with pytest.raises(SystemExit, match="2"):
        main(words)
    assert "takes one value" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("variable", "option"),
    [("ACTIVEMQ_HOME", "--broker=activemq"), ("ONEMASTER_MYSQLD", "--topology=db-lock")],
)
def test_an_empty_variable_does_not_choose_what_is_tested(tmp_path, monkeypatch, variable, option):
    monkeypatch.setenv(variable, "")
    run = run_pytest(SUITES, tmp_path, option, "--collect-only")
    assert (run.code, f"{variable} is empty" in run.output) == (4, True)
