"""A bit-exact run in the sandbox beside the host's.

python -m tests.benchmarks.targets.sandbox ...
"""

import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.overhead import parser, run_ctrun, write_package, write_project


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--image", default="debian:12")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_project(options, scratch)
        with Path("ctrun.toml").open("a") as config:
            config.write(f'[targets.sandbox]\nkind = "docker"\nimage = "{options.image}"\n')
        write_package(options, options.cases)
        rounds = [
            (run_ctrun(options), run_ctrun(options, "sandbox")) for _ in range(options.rounds)
        ]
    ratios = sorted(sandbox.seconds / host.seconds for host, sandbox in rounds)
    print(
        f"{options.cases} cases: host {median(host.seconds for host, _ in rounds):.1f} s, "
        f"sandbox {median(ratios):.2f} times that ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    )


if __name__ == "__main__":
    main()
