"""ctrun with no meter and no cost, as the baseline. A shell then sets each job's limits."""

from collections import defaultdict
from dataclasses import replace

from ctrun.runner.cli import main
from ctrun.targets.job import Cost
from ctrun.targets.kinds.local import lane as local_lane
from ctrun.targets.kinds.local.lane import LocalLane
from ctrun.targets.shell import lane

LIMITED = ["/bin/sh", "-c", 'ulimit -c 0; ulimit -f "$0"; exec "$@"']
start, execute = LocalLane._start, LocalLane._execute


def install_no_meter(self, *_):
    self._emulation = defaultdict(lambda: None)
    self.meter = "none" if isinstance(self, LocalLane) else None


def start_with_a_shell(self, folder, command, *rest):
    return start(self, folder, [*LIMITED, *command[2:]], *rest)


if __name__ == "__main__":
    lane.Lane.install_meter = install_no_meter
    LocalLane._start = start_with_a_shell
    lane.take_shell_cost = lambda text: (None, text)
    # The host takes an exit status only with a report of the meter.
    local_lane.take_metered_cost = lambda text: (Cost(), text)
    LocalLane._execute = lambda *arguments: replace(execute(*arguments), cost=None)
    main()
