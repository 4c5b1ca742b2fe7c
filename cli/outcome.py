"""How a command ends: its exit code, its refusal, its JSON."""

import json
import shlex
import sys
from collections.abc import Mapping

PASSED = 0
VIOLATION = 1
BAD_INPUT = 2
INCONCLUSIVE = 3
INTERRUPTED = 130

EXIT_CODES = {"pass": PASSED, "fail": VIOLATION, "inconclusive": INCONCLUSIVE}
AUDIT_PACKAGES = {
    "pandas": "pandas>=2.2,<3",
    "pyspark": "pyspark>=4,<4.4",
    "polars": "polars>=2.2,<3",
    "pyarrow": "pyarrow>=18",
    "regex": "regex",
}


def refuse(cause: object) -> int:
    print(f"onemaster: {cause}", file=sys.stderr)
    return BAD_INPUT


def install_command(*requirements: str) -> str:
    """The `pip` on PATH is seldom that of the environment which `make` made."""
    return shlex.join([sys.executable, "-m", "pip", "install", *requirements])


def print_json(result: Mapping[str, object]) -> None:
    print(json.dumps({"format": 1, **result}))
