"""Faults on the machine that runs the program: signals, a full disk, noise, a failing launcher."""

import secrets
from collections import Counter
from pathlib import Path

_PLANS = {
    "program": {"": 70, "SIGTERM": 8, "SIGKILL": 8, "full disk": 4, "background job": 10},
    "launcher": {"": 90, "licence server": 10},
}
_CALLS = 3000
_DISK_MIB = 7  # room for a few lanes, and less than strike.sh writes


class Machine:
    """A folder on a machine, with a small disk to work on and the plans of the faults."""

    def __init__(self, sh, parent):
        self._sh, self.folder = sh, f"{parent}/ctrun-faults-{secrets.token_hex(4)}"
        self.workdir, self.launcher = f"{self.folder}/work", ["sh", f"{self.folder}/launcher.sh"]
        self._files = {"strike.sh": Path(__file__).with_name("strike.sh").read_text()}
        self.use_launcher('exec "$@"')

    def use_launcher(self, ending):
        self._files["launcher.sh"] = f"sh {self.folder}/strike.sh launcher || exit\n{ending}"

    def plan(self, dice):
        """Plan the faults of a run. With no dice there are none."""
        for name, weights in _PLANS.items():
            faults = dice.choices(list(weights), list(weights.values()), k=_CALLS) if dice else []
            self._files[f"{name}.plan"] = "\n".join(faults)
        self.install()

    def install(self):
        writing = "".join(
            f"cat >{name} <<'END'\n{text}\nEND\n" for name, text in self._files.items()
        )
        mounting = f"mount -t tmpfs -o size={_DISK_MIB}m tmpfs {self.workdir}"
        said = self._sh(
            f"mkdir -p {self.workdir} && cd {self.folder} || exit\n{writing}"
            "rm -rf ./*.calls work/filler.*; chmod 777 .\n"
            f"grep -q {self.workdir} /proc/mounts || {mounting} && echo installed"
        )
        assert said == "installed\n"

    def take_struck(self):
        """Count the faults that have struck since the last call."""
        taking = f"cd {self.folder} && [ -e struck ] && cat struck && rm struck"
        return Counter(self._sh(taking).splitlines())

    def remove(self):
        self._sh(f"umount -l {self.workdir}; rm -rf {self.folder}")
