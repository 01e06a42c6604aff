"""The cost for each case beside fluster's, on the same 1,000 bit-exact decoder cases.

pip install fluster-conformance
python -m tests.benchmarks.fluster_peer path/to/EVS_dec 32 six-seconds.COD
"""

import hashlib
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.measure import cost_of
from tests.benchmarks.overhead import parser, run_bare, run_ctrun, write_package, write_project

# fluster knows no EVS, so the decoder is plugged in as its own decoders are.
PLUG_IN = """
import sys
from fluster.codec import Codec
from fluster.decoder import Decoder, register_decoder
from fluster.main import fluster_main
from fluster.utils import file_checksum, run_command

@register_decoder
class Evs(Decoder):
    name, codec, binary = "evs", Codec.DUMMY, {decoder!r}

    def decode(self, source, output, output_format, timeout, verbose, keep_files, *more, **named):
        run_command([self.binary, {khz!r}, source, output], timeout=timeout, verbose=verbose)
        return file_checksum(output)

fluster_main()
"""


def write_suite(options):
    checksum = hashlib.md5(Path("ref.OUT").read_bytes()).hexdigest()
    same = {"source": "", "source_checksum": "", "output_format": "Unknown", "result": checksum}
    vectors = [{"name": f"v{n}", "input_file": "in.COD", **same} for n in range(options.cases)]
    for vector in vectors:
        os.makedirs(f"resources/evs/{vector['name']}")
        os.link("in.COD", f"resources/evs/{vector['name']}/in.COD")
    suite = {"name": "evs", "codec": "Dummy", "description": "", "test_vectors": vectors}
    Path("suites").mkdir()
    Path("suites/evs.json").write_text(json.dumps(suite))
    Path("peer.py").write_text(PLUG_IN.format(decoder=options.decoder, khz=options.khz))


def run_fluster(options):
    places = ["-r", "resources", "-o", "fluster-out", "-tsd", "suites"]
    cost = cost_of([sys.executable, "peer.py", *places, "run", "-d", "evs", "-j", options.jobs])
    assert f"{options.cases}/{options.cases} tests successfully" in cost.output.decode()
    return cost


def main():
    options = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_project(options, scratch)
        write_package(options, options.cases)
        write_suite(options)
        runs = {"xargs": run_bare, "fluster": run_fluster, "ctrun": run_ctrun}
        rounds = [
            {n: run(options).seconds for n, run in runs.items()} for _ in range(options.rounds)
        ]
    for name in runs:
        ratios = sorted(each[name] / each["fluster"] for each in rounds)
        seconds = median(each[name] for each in rounds) / options.cases
        print(
            f"{name}: {1000 * seconds:.1f} ms for each case, "
            f"{median(ratios):.2f} times fluster's ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        )


if __name__ == "__main__":
    main()
