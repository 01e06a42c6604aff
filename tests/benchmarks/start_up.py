"""`ctrun --help` beside a bare import of typer and rich."""

import sys
from statistics import median

from tests.benchmarks.measure import cost_of
from tests.project import CTRUN

if __name__ == "__main__":
    commands = [sys.executable, "-c", "import typer, rich"], [CTRUN, "--help"]
    rounds = [[cost_of(command).seconds for command in commands] for _ in range(31)]
    bare, ratio = median(a for a, _ in rounds), median(b / a for a, b in rounds)
    print(f"the import takes {1000 * bare:.0f} ms, and ctrun --help {ratio:.2f} times that")
