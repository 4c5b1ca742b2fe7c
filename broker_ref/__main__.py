import argparse

from onemaster.broker_ref.launch import add_arguments, run

parser = argparse.ArgumentParser(
    prog="python -m onemaster.broker_ref", description="run the reference broker"
)
add_arguments(parser)
raise SystemExit(run(parser.parse_args()))
