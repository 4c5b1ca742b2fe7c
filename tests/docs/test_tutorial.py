import re
import shutil
import subprocess

import pytest

from support.suite_runs import CHECKOUT, environment


@pytest.mark.cluster
def test_each_command_prints_what_the_tutorial_shows(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt", "conftest.py", "suites", ".venv"):
        (tmp_path / name).symlink_to(CHECKOUT / name)
    blocks = re.findall(r"```(\w+)\n(.*?)```", (CHECKOUT / "docs/tutorial.md").read_text(), re.S)
    assert [kind for kind, _ in blocks].count("console") == 5
    # Installing again from here would point the clone's .venv at this folder.
    already_installed = {"PATH": f"{tmp_path / 'bin'}:{environment()['PATH']}"}
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/make").write_text(
        f'#!/bin/sh\nexec {shutil.which("make")} -o .venv/suite.installed "$@"\n'
    )
    (tmp_path / "bin/make").chmod(0o755)
    for kind, text in blocks:
        if kind == "python":
            (tmp_path / "my_test.py").write_text(text)
            continue
        command, *shown = text.removeprefix("$ ").splitlines()
        done = subprocess.run(
            command,
            shell=True,
            cwd=tmp_path,
            env=environment() | already_installed,
            capture_output=True,
            text=True,
        )
        assert [line for line in shown if line not in done.stdout] == [], done.stdout + done.stderr
        assert done.returncode == ("is green" not in text)
