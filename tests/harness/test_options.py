import subprocess
import sys

import pytest

from support.suite_runs import SUITES, environment, onemaster, run_pytest


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--topology=lease", ["'lease'", "lease-db, db-lock, shared-file"]),
        ("--topology=shared-nfs --runtime=local", ["shared-nfs needs", "Choose from: lease-db"]),
        ("--runtime=cloud", ["'cloud'", "Choose from: local"]),
        ("--broker=kafka", ["'kafka'", "Choose from: reference"]),
        ("--requirement=DB-99", ["'DB-99'", "LEASE", "DB-5"]),
        ("--requirement=pure-1", ["PURE-1 does not apply to lease-db", "pure-master-slave"]),
        ("--mutant=gremlin", ["'gremlin'", "unfenced-lease"]),
        ("--mutant=no-fsync", ["needs --topology=shared-file"]),
        ("--broker-set=keepAlive=1", ["'keepAlive' is not a setting", "lockKeepAlivePeriod"]),
        ("--broker-set=lockKeepAlivePeriod", ["KEY=VALUE"]),
        ("--broker-set=lockKeepAlivePeriod=soon", ["lockKeepAlivePeriod", "soon"]),
        ("--broker-set=lockKeepAlivePeriod=9000", ["lockKeepAlivePeriod", "lockAcquireSleepInterval"]),
        ("--broker-set=dataDirectory=elsewhere", ["the harness's to set"]),
        ("--expectations=absent.toml", ["absent.toml", "No such file"]),
        ("--repeat=0", ["from 1 to 1000"]),
        ("--time-scale=nan", ["from 0.1 to 100"]),
        ("--fault-seed=x", ["whole number"]),
        ("--broker-set=lockKeepAlivePeriod=", ["lockKeepAlivePeriod is empty"]),
        ("--broker-set=password=a --broker-set=password=b", ["password takes one value"]),
        ("--allow-skip=FILE-5", ["needs --fail-on-skip"]),
        ("--fail-on-skip --allow-skip=FILE-55", ["'FILE-55'", "shared-nfs"]),
    ],
)
def test_a_wrong_option_gets_one_message_before_anything_starts(tmp_path, options, words):
    run = run_pytest(SUITES, tmp_path, *options.split(" "))
    assert run.code == pytest.ExitCode.USAGE_ERROR
    (message,) = run.output.strip().splitlines()
    assert all(word in message for word in words), message
    assert not run.folder.exists()


def test_an_earlier_run_is_never_written_over(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/results.json").write_text("precious")
    run = run_pytest(SUITES, tmp_path)
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert "already holds a run" in run.output
    assert (tmp_path / "run/results.json").read_text() == "precious"


def test_the_plugin_is_idle_in_an_ordinary_pytest_run(tmp_path):
    (tmp_path / "test_plain.py").write_text(
        "import sys\n"
        "def test_it():\n"
        "    assert not {'stomp', 'pymysql', 'pyspark', 'uvloop', 'jinja2'} & set(sys.modules)\n"
    )
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    run = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert not (tmp_path / "runs").exists()


def test_an_unknown_mutant_is_bad_input():
    run = onemaster("mutants", "gremlin")
    assert run.returncode == 2
    assert "Choose from: " in run.stderr
