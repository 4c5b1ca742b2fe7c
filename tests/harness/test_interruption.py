import json
import os
import signal
import subprocess

import pytest

from onemaster.topologies.waiting import wait_for
from support.process_table import descendants, is_alive
from support.suite_runs import environment, onemaster, pytest_command, write_scenarios

FROZEN_FOR_EVER = """
@requirement("LEASE-2")
def test_waits(cluster, traffic):
    with cluster.await_master().paused():
        cluster.watch(600)
"""


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
@pytest.mark.parametrize("ending", ["ctrl-c", "kill -9"])
def test_nothing_is_left_running_and_the_history_can_be_read(tmp_path, ending, workers):
    folder, scratch = tmp_path / "run", tmp_path / "tmp"
    scratch.mkdir()
    with subprocess.Popen(
        pytest_command(write_scenarios(tmp_path, FROZEN_FOR_EVER), folder, workers),
        cwd=tmp_path,
        env={**environment(), "TMPDIR": str(scratch)},
        stdout=subprocess.DEVNULL,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as suite:
        try:
            wait_for(
                "the pause",
                lambda: any('"pause"' in h.read_text() for h in folder.rglob("*.jsonl")),
                120,
                every=0.1,
            )
            started = descendants(suite.pid)
            if ending == "ctrl-c":
                os.killpg(suite.pid, signal.SIGINT)
                assert suite.wait(60) == pytest.ExitCode.INTERRUPTED
        finally:
            suite.kill()

    assert sum("broker_ref" in command for command in started.values()) == 2
    assert any("--datadir" in command for command in started.values())
    wait_for("every process to end", lambda: not any(map(is_alive, started)), 30, lambda: started)
    wait_for("the scratch folders to go", lambda: not list(scratch.glob("onemaster-*")), 30)

    results = json.loads((folder / "results.json").read_text())
    (scenario,) = results["scenarios"]
    assert (results["finished"], scenario["verdict"]) == (False, "inconclusive")
    judged = onemaster("check", "--json", folder / scenario["history"])
    assert judged.returncode == 3
    assert json.loads(judged.stdout)["counts"]
