"""Starts PySpark's workers on this machine from the installed package.

Spark puts a zip of the same code first on their path. It has no bytecode, so each would compile it anew.
"""

import runpy
import sys

if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if not entry.endswith(("pyspark.zip", "-src.zip", ".jar"))]
    runpy.run_module("pyspark.daemon", run_name="__main__")
