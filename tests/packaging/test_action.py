"""The action's own shell steps, run as a GitHub runner runs them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.report_runs import failover, program, run_of
from support.suite_runs import CHECKOUT, environment

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"] if "run" in step}


class Job:
    def __init__(self, work, **inputs):
        self.work = work
        self.context = {
            f"inputs.{name}": inputs.get(name, each["default"]) for name, each in ACTION["inputs"].items()
        }
        self.context["steps.install.outputs.onemaster"] = str(Path(sys.executable).with_name("onemaster"))

    def step(self, id):
        outputs = self.work / f"{id}.outputs"
        outputs.touch()
        given = {name: self.context[value.strip("${} ")] for name, value in STEPS[id]["env"].items()}
        runner = {
            "RUNNER_TEMP": self.work,
            "GITHUB_OUTPUT": outputs,
            "GITHUB_STEP_SUMMARY": self.work / "job.md",
        }
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[id]["run"]],
            cwd=self.work,
            env={**environment(), **runner, **given},
        )
        for name, _, value in (line.partition("=") for line in outputs.read_text().splitlines()):
            self.context[f"steps.{id}.outputs.{name}"] = value
        return done.returncode

    def summary(self):
        assert self.step("summarise") == 0
        return (self.work / "job.md").read_text()


@pytest.mark.tools
def test_the_workflow_and_the_documented_one_pass_actionlint(tmp_path):
    (documented,) = re.findall(
        r"```yaml\n(name: .*?)```", (CHECKOUT / "docs/ci-gate.md").read_text(), re.DOTALL
    )
    workflows = tmp_path / ".github" / "workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    # As a local action, its inputs are checked against action.yml.
    (workflows / "documented.yml").write_text(re.sub(r"OWNER/onemaster@\w+", "./", documented))
    (workflows / "own.yml").write_text((CHECKOUT / ".github/workflows/conformance.yml").read_text())
    (tmp_path / "action.yml").write_text((CHECKOUT / "action.yml").read_text())

    done = subprocess.run([program("actionlint")], cwd=tmp_path, capture_output=True, text=True)

    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.tools
@pytest.mark.parametrize("id", STEPS)
def test_each_script_passes_shellcheck_and_has_no_expression_pasted_in(id):
    script = STEPS[id]["run"]

    assert "${{" not in script
    subprocess.run([program("shellcheck"), "--shell=bash", "-"], input=script, text=True, check=True)


@pytest.mark.cluster
def test_inputs_arrive_as_data(tmp_path):
    odd = "a b; $(touch ran) `touch ran` \"'* \\n"
    job = Job(tmp_path, **{"broker-set": f"x={odd}\r\n\n  y=2\n", "expectations": odd, "args": f"-k\n{odd}"})
    echo = tmp_path / "echo"
    echo.write_text(f"#!{sys.executable}\nimport json, sys\njson.dump(sys.argv[1:], open('words', 'w'))\n")
    echo.chmod(0o755)
    job.context["steps.install.outputs.onemaster"] = str(echo)

    assert job.step("run") == 1, "it left no results"
    settings = [f"--broker-set=x={odd}", "--broker-set=y=2"]
    words = ["run", "--topology=lease-db", *settings, f"--expectations={odd}", "-k", odd]
    assert json.loads((tmp_path / "words").read_text())[:-2] == words
    assert not (tmp_path / "ran").exists()


@pytest.mark.cluster
def test_a_violation_fails_the_step_and_is_explained_in_the_summary(tmp_path):
    (tmp_path / "none.toml").write_text("format = 1\n")
    job = Job(tmp_path, topology="shared-file", requirement="FILE-4", expectations="none.toml")

    assert job.step("run") == 1
    assert "broken guarantee: Nothing that was confirmed is lost" in job.summary()
    kept = {path.name for path in Path(job.context["steps.run.outputs.run-dir"]).iterdir()}
    assert {"report.html", "results.json", "junit.xml"} <= kept


@pytest.mark.parametrize("inputs", [{"topology": "no-such"}, {"topology": ""}, {"args": "--activemq-home="}])
def test_a_refused_input_fails_the_step(tmp_path, inputs):
    job = Job(tmp_path, **inputs)

    assert job.step("run") == pytest.ExitCode.USAGE_ERROR
    assert "left no summary" in job.summary()


def test_args_that_run_nothing_fail_the_step(tmp_path):
    assert Job(tmp_path, args="--collect-only").step("run") == 1


@pytest.mark.cluster
def test_a_killed_run_still_gets_its_summary(tmp_path):
    job = Job(tmp_path)
    job.context["steps.run.outputs.run-dir"] = str(run_of(tmp_path / "run", failover(lost=True)))

    assert "The gate is red" in job.summary()
