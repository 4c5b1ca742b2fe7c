"""`onemaster known-bugs`: run each public bug on a release that has it, and on a fixed one."""

import argparse
import sys
from pathlib import Path

from onemaster.cli.arguments import add_flags
from onemaster.cli.outcome import EXIT_CODES, print_json
from onemaster.core.validation import choose_for
from onemaster.fixtures.batches.known_bugs import Proof, prove, read_corpus
from onemaster.fixtures.running.flags import flags
from onemaster.fixtures.running.options import new_run_folder, repeat_of
from onemaster.reports.history.masking import shown

_PASSED_ON = ("--time-scale", "--fault-seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("ids", nargs="*", metavar="ID", help="only these, such as AMQ-4645 (default: all)")
    add_flags(parser, flags("--repeat", "--run-dir", *_PASSED_ON))
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    corpus = read_corpus()
    by_id = {bug.id: bug for bug in corpus.bug}
    ids = dict.fromkeys(choose_for("ID", word, by_id) for word in arguments.ids or by_id)
    repeat, folder = repeat_of(arguments.given), Path(arguments.run_dir or new_run_folder())
    options = arguments.given.only(flags(*_PASSED_ON)).words()
    proofs = []
    for proof in prove(corpus, [by_id[each] for each in ids], repeat, folder, options):
        proofs.append(proof)
        print(_rows(proof), file=sys.stderr if arguments.json else sys.stdout, flush=True)
    verdicts = [proof.verdict for proof in proofs]
    verdict = next(each for each in ("fail", "inconclusive", "pass") if each in verdicts)
    if arguments.json:
        print_json({"verdict": verdict, "bugs": list(map(_as_json, proofs)), "run_folder": str(folder)})
    else:
        print(
            f"{verdict}: {verdicts.count('pass')} of {len(proofs)} bugs were caught, and their fixes passed. "
            f"Run folders: {folder}"
        )
    return EXIT_CODES[verdict]


def _rows(proof: Proof) -> str:
    bug, runs = proof.bug, proof.runs
    sides = ((bug.buggy, proof.buggy), (bug.fixed, proof.fixed))
    return "\n".join(
        [
            f"{bug.id}  {bug.title}",
            f"  {bug.requirement} on {bug.topology}: {bug.buggy} fails {bug.check} in {proof.buggy.as_known} "
            f"of {runs}, and {bug.fixed} passes in {proof.fixed.as_known} of {runs}",
            *(f"  {release} instead: {shown(side.reason)}" for release, side in sides if side.reason),
        ]
    )


def _as_json(proof: Proof) -> dict[str, object]:
    return {
        **proof.bug.model_dump(exclude={"scenario", "options", "fixed_options"}),
        "runs": proof.runs,
        "caught": proof.buggy.as_known,
        "clean": proof.fixed.as_known,
        "verdict": proof.verdict,
        "buggy_reason": proof.buggy.reason,
        "fixed_reason": proof.fixed.reason,
    }
