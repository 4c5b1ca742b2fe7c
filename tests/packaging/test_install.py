"""The package as users get it. A missing link in .pkg would give a near-empty wheel with no error."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest

from support.suite_runs import CHECKOUT, environment

pytestmark = pytest.mark.registry
FOLDERS = ("suites", "fixtures", "topologies", "reports", "broker_ref", "cli", "core")


def sh(*command, cwd=None, code=0):
    pins = {"PIP_CONSTRAINT": str(CHECKOUT / "constraints.txt")}
    done = subprocess.run(command, cwd=cwd, env=environment() | pins, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""
    copy = tmp_path_factory.mktemp("source")
    for folder in (*FOLDERS, ".pkg"):
        litter = shutil.ignore_patterns("__pycache__", "*.egg-info")
        shutil.copytree(CHECKOUT / folder, copy / folder, symlinks=True, ignore=litter)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / file, copy)
    sh("git", "init", "-q", cwd=copy)
    sh("git", "add", "-A", cwd=copy)
    sh(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "commit",
        "-qm",
        "all",
        cwd=copy,
    )
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    built = tmp_path_factory.mktemp("dist")
    sh(sys.executable, "-m", "build", "--outdir", built, source)  # by way of the sdist
    (path,) = built.glob("*.whl")
    return path


def test_the_wheel_holds_every_file_of_the_source(source, wheel):
    wanted = {f"onemaster/{name}" for name in sh("git", "ls-files", *FOLDERS, cwd=source).split()}
    assert wanted - set(zipfile.ZipFile(wheel).namelist()) == set()


def environment_with(folder, *packages):
    sh(sys.executable, "-m", "venv", folder / "env")
    sh(folder / "env/bin/pip", "install", "-q", *packages)
    return folder / "env/bin"


def test_an_installed_plug_in_adds_a_requirement_a_check_and_a_driver(wheel, tmp_path):
    example = shutil.copytree(CHECKOUT / "examples/acme", tmp_path / "acme")
    bin = environment_with(tmp_path, wheel, example)
    shutil.rmtree(example)
    run = [bin / "onemaster", "run", "--broker=acme", "--topology=shared-file"]

    assert "green (2 pass). Broker: acme 1.0" in sh(*run, "--requirement=ACME,FAIL-1", cwd=tmp_path)
    planted = ["--requirement=ACME-1", "--mutant=stores-headers-in-latin1", "--run-dir=bad"]
    in_the_run = sh(*run, *planted, cwd=tmp_path, code=1)
    judged_again = sh(bin / "onemaster", "check", "bad", cwd=tmp_path, code=1)
    for shown in (in_the_run, judged_again, (tmp_path / "bad/report.html").read_text()):
        for words in ("acme.payee_kept", "Every invoice names the payee", "was for 山田, and came for ??"):
            assert words in shown
    contracts = sh(
        bin / "pytest", "--pyargs", "onemaster.fixtures.contract_tests", "-k", "acme", cwd=tmp_path
    )
    assert "3 passed" in contracts


@pytest.mark.parametrize("origin", [pytest.param("wheel", marks=pytest.mark.exhaustive), "git"])
def test_the_installed_suite_passes_outside_the_checkout(source, wheel, tmp_path, origin):
    environment_with(tmp_path, wheel if origin == "wheel" else f"git+file://{source}")
    (work := tmp_path / "someone-elses-project").mkdir()
    (work / "conftest.py").write_text("raise SystemExit('this project must have no say')")
    (work / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option\n")

    sh(tmp_path / "env/bin/onemaster", "run", "--topology=lease-db", "--requirement=FAIL-1", cwd=work)

    (results,) = work.glob("runs/*/results.json")
    (scenario,) = json.loads(results.read_text())["scenarios"]
    assert scenario["verdict"] == "pass"
    assert "onemaster run --topology=lease-db" in scenario["rerun"]
    doctor = json.loads(sh(tmp_path / "env/bin/onemaster", "doctor", "--json"))
    found = {part["name"]: part["found"] for part in doctor["parts"]}
    assert (found["MySQL or MariaDB"], found["PySpark"]) == (True, False)
