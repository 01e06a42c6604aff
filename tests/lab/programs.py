"""Compiling C for the lab's machines."""

import subprocess
from importlib.resources import files
from pathlib import Path

from ctrun.targets.contract.bench import IUT as IUT
from tests.lab.tools import require

AGENT = Path(str(files("ctrun.targets.kinds.serial.agent").joinpath("c")))
CORTEX_M4F = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]


def compile_c(compiler, output, *arguments):
    subprocess.run([require(compiler), "-O2", *arguments, "-o", output], check=True)
    return output


def build_firmware(output, *arguments, agent=AGENT):
    """As docs/guide/bare-metal.md does."""
    port = [agent / "ports/newlib.c", agent / "ports/cortex_m4f.c"]
    linking = ["-nostartfiles", "-T", agent / "ports/cortex_m4f.ld", "-lm"]
    sources = [*arguments, *sorted(agent.glob("*.c")), *port]
    return compile_c("arm-none-eabi-gcc", output, *CORTEX_M4F, *sources, *linking)
