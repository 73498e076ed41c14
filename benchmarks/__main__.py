"""`make bench`: prints the tables of docs/benchmarks.md and docs/suites.md."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import batch, feedback, held_out, in_process, marking, similarity, slips, ways

BENCHMARKS = {
    "peers": batch.against_peers,
    "realistic": batch.realistic,
    "training": batch.training,
    "scale": batch.scale,
    "rerun": batch.rerun,
    "waiting": feedback.waiting,
    "in_process": lambda *_: in_process.main(),
    "held_out": lambda *_: held_out.main(),
    "slips": lambda *_: slips.main(),
    "marking": lambda *_: marking.main(),
    "similarity": lambda *_: similarity.main(),
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("only", nargs="*", help=f"some of: {', '.join(BENCHMARKS)}")
parser.add_argument(
    "--sample", type=int, default=4 * ways.JOBS, help="submissions for a slow peer in a round"
)
options = parser.parse_args()
for name in set(options.only) - set(BENCHMARKS):
    parser.error(f"there is no {name!r}; choose from {', '.join(BENCHMARKS)}")
for name in options.only or BENCHMARKS:
    with tempfile.TemporaryDirectory() as scratch:
        BENCHMARKS[name](Path(scratch), min(options.sample, batch.SIZE))
