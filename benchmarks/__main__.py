"""Times Leeway beside its peers, on the GPU if there is one and otherwise on one core."""

import argparse
import os

from benchmarks.instructions import hold_to_avx2

parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
parser.add_argument(
    "groups",
    nargs="*",
    help="any of train, rate, tick, untuned and models, by default all; or release, alone",
)
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument(
    "--avx2", action="store_true", help="keep Leeway and its peers from using AVX-512"
)
options = parser.parse_args()

if options.groups == ["release"]:
    from benchmarks import release

    release.print_table()
    raise SystemExit

# These must be set before the libraries load and size their pools of threads.
os.environ |= {
    "OMP_NUM_THREADS": "1",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "TQDM_DISABLE": "1",
}
if hasattr(os, "sched_setaffinity") and not os.access("/dev/nvidiactl", os.R_OK):
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
if options.avx2:
    hold_to_avx2()

from benchmarks.table import print_table  # noqa: E402

print_table(options.groups, options.repeats)
