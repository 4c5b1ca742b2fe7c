"""The run folder is on a small file system of its own, or under a limit on the size of files."""

import json
import subprocess

import pytest

from support.suite_runs import environment, pytest_command, write_scenarios

SCENARIOS = """
    import json, pathlib, threading
    from onemaster.topologies.waiting import wait_for

    @requirement("ROLE-2")
    @layout(nodes=1)
    def test_judged(cluster, traffic):
        traffic.await_receipts(5)
        traffic.drain().assert_holds(no_loss)

    @requirement("ROLE-2")
    @layout(nodes=1)
    def test_fills(cluster, traffic, onemaster_performance):
        wait_for("a verdict", lambda: '"pass"' in pathlib.Path("disk/run/results.json").read_text(), 120)
        onemaster_performance.recorder.record("ballast", text="x" * 9_000_000)
        traffic.drain().assert_holds(no_loss)

    @requirement("ROLE-2")
    @layout(nodes=1, started=False)
    @pytest.mark.parametrize("turn", range(4))
    def test_never_ends(cluster, turn):
        threading.Event().wait()
"""
SMALL_DISK = ["unshare", "--map-root-user", "--mount", "sh", "-c"], "mount -t tmpfs -o size=8m none disk"
SIZE_LIMIT = ["bash", "-c"], "ulimit -f 8192"


@pytest.mark.parametrize(
    ("confinement", "workers", "cause"),
    [
        (SMALL_DISK, "-n0", "No space left on device"),
        (SMALL_DISK, "-n6", "No space left on device"),
        (SIZE_LIMIT, "-n0", "File too large"),
    ],
)
def test_a_full_disk_ends_the_run_with_one_error_and_keeps_its_verdicts(
    tmp_path, confinement, workers, cause
):
    shell, confine = confinement
    (tmp_path / "disk").mkdir()
    if subprocess.run([*shell, confine], cwd=tmp_path).returncode:
        pytest.skip("needs user namespaces: sysctl kernel.apparmor_restrict_unprivileged_userns=0")
    script = f'{confine} && "$@"; code=$?; cp disk/run/results.json .; exit $code'
    options = ["--topology=shared-file", workers, "--junitxml=disk/run/junit.xml"]
    command = pytest_command(write_scenarios(tmp_path, SCENARIOS), "disk/run", *options)

    done = subprocess.run(
        [*shell, script, "sh", *command],
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        text=True,
        timeout=180,
    )

    assert done.returncode == pytest.ExitCode.USAGE_ERROR, done.stdout + done.stderr
    (error,) = done.stderr.strip().splitlines()
    assert f"cannot write in the run folder disk/run: {cause}" in error
    assert not any(word in done.stdout for word in ("INTERNALERROR", "Traceback", "OSError"))
    results = json.loads((tmp_path / "results.json").read_text())
    by_name = {each["name"]: each for each in results["scenarios"]}
    assert (results["finished"], by_name["test_judged"]["verdict"]) == (False, "pass")
    assert cause in by_name["test_fills"]["reason"]
