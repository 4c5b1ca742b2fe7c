"""Builds the Toxiproxy server from its Go module, into the user's cache."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from onemaster.topologies.runtimes.docker.engine.downloads import require_network, run_tool
from onemaster.topologies.system import user_cache

VERSION = "2.11.0"
_MODULE = "github.com/Shopify/toxiproxy/v2"
_OLDEST_GO = (1, 22)
_GO_PACKAGE = ("go-nocgo", "1.26.3")


def ensure_toxiproxy(say: Callable[[str], None]) -> Path:
    def build(folder: Path) -> None:
        require_network("Toxiproxy")
        say(f"building Toxiproxy {VERSION} into the user's cache, once")
        go, environment = _find_go(), {**os.environ, "CGO_ENABLED": "0", "GOBIN": str(folder)}
        if go is None:
            go = str(user_cache.ensure_package(*_GO_PACKAGE) / "bin" / "go")
            environment.pop("GOROOT", None)
        flags = f"-ldflags=-s -w -X {_MODULE}.Version={VERSION}"
        command = [go, "install", flags, f"{_MODULE}/cmd/server@v{VERSION}"]
        run_tool(command, "build Toxiproxy", "Check that Go modules can be downloaded.", environment)

    return user_cache.ensure_entry(f"toxiproxy-{VERSION}", build) / "server"


def _find_go() -> str | None:
    if go := shutil.which("go"):
        said = subprocess.run([go, "version"], capture_output=True, text=True).stdout
        if (found := re.search(r"go(\d+)\.(\d+)", said)) and (int(found[1]), int(found[2])) >= _OLDEST_GO:
            return go
    return None
