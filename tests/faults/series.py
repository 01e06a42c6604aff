"""A series: one run amid faults, and `--resume` until each case has a result."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress

from tests.faults.line import Faults
from tests.faults.links import LINK_TIMEOUT
from tests.project import Project

TIMEOUT = 15
_WAYS = {"right": 21, **dict.fromkeys(("wrong", "short", "missing", "abort", "exit", "killed"), 1)}
_SUITE = """\
name = "Known verdicts"
vectors = "vectors"
programs = {{ iut = {program} }}

[[cases]]
each = {{ stem = "*.in" }}
id = "{{stem}}"
command = "iut {{stem}} {{stem}}.in out"
inputs = ["{{stem}}.in"]
expect = {{ out = "{{stem}}.in" }}
"""


class Series:
    """`tally` counts how the cases ended. `wrongs` has a sentence for each thing that is wrong."""

    def __init__(self, link, folder, seed, cases, pauses=True):
        self.tally, self.wrongs = Counter(), []
        self._link, self._dice, self._pauses = link, random.Random(seed), pauses
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "vectors").mkdir(parents=True)
        ways = self._dice.choices(list(_WAYS), list(_WAYS.values()), k=cases)
        ways[: len(_WAYS)] = _WAYS
        self._truth = {
            f"{way}-{n}": "bit-exact" if way == "right" else "fail" for n, way in enumerate(ways)
        }
        for case in self._truth:
            content = self._dice.randbytes(self._dice.randrange(1, 12_000))
            (folder / f"vectors/{case}.in").write_bytes(content)
        (folder / "suite.toml").write_text(_SUITE.format(program=json.dumps(str(link.program))))
        self._project = Project(folder)
        self._project.environment = {**os.environ, **link.environment}
        self._journal = folder / "ctrun-run/journal.jsonl"
        for name, table in link.targets.items():
            self._project.set(f"targets.{name}", **table)
        self._set(timeout=TIMEOUT, link_timeout=LINK_TIMEOUT, reconnect=120)
        if link.machine:
            self._set(workdir=link.machine.workdir)

    @property
    def openings(self):
        """The ways in which a series on this link can begin."""
        behind_a_launcher = [self.launcher, self.hidden_status, self.changed_launcher]
        return [
            self.plain,
            *([self.bad_board] if "bad" in self._link.targets else []),
            *([self.crlf] if self._link.crlf else []),
            *(behind_a_launcher if self._link.machine else []),
        ]

    def plain(self):
        pass

    def launcher(self):
        self._link.machine.use_launcher('exec "$@"')
        self._set(launcher=self._link.machine.launcher)

    def hidden_status(self):
        self.launcher()
        self._link.machine.use_launcher('"$@"; exit 0')
        self._link.counts["hidden status"] += 1
        self._check(self._run(self._dice), may_refuse=True)
        self.launcher()

    def changed_launcher(self):
        self.launcher()
        self._link.machine.use_launcher('[ $# = 4 ] || exec "$@"; exec "$1" right "$3" "$4"')
        self._link.counts["changed launcher"] += 1
        self._run(None, "-k", "wrong-*")  # these passes must not outlive the script
        self.launcher()

    def crlf(self):
        self._set(**self._link.crlf)
        self._link.counts["CRLF"] += 1
        self._check(self._run(None), may_refuse=True)
        self._set(**self._link.targets["lab"])

    def bad_board(self):
        boards = self._link.targets["lab"]["boards"]
        self._set(boards=["bad", *boards])
        run = self._run(None)
        self._link.counts["bad board"] += 1
        if not any(case["board"] == "bad" for case in run.cases.values()):
            self.wrongs.append("the bad board is not named")
        self._set(boards=boards)

    def finish(self, runs_with_faults):
        """Run amid faults. If cases then still have no result, run once in a quiet lab."""
        for dice in [*[self._dice] * runs_with_faults, None]:
            if self._check(self._run(dice)):
                break
        else:
            self.wrongs.append("lost: some cases have no result after a run with no faults")
        lines = [json.loads(line) for line in self._lines() if line.endswith("}")]
        judged = Counter(
            (line["result"]["id"], line["key"], line["platform"])
            for line in lines
            if line["result"].get("board") != "bad"
        )
        self.wrongs += [f"lost: {case} ran again" for (case, *_), n in judged.items() if n > 1]
        for line in lines:
            self.tally["results"] += 1
            self.tally["results after a retry"] += "lab_faults" in line["result"]

    def _set(self, **keys):
        self._project.set("targets.lab", **keys)

    def _lines(self):
        return self._journal.read_text().splitlines() if self._journal.exists() else []

    def _check(self, run, may_refuse=False):
        """Note what is wrong with a run. Return whether each case has its result."""
        if run.code == -signal.SIGKILL or (run.code == 2 and may_refuse):
            return False
        if run.code not in (1, 3):  # some cases fail in each series
            self.wrongs.append(f"exit code {run.code}: {run.stderr}")
            return False
        cases = run.cases
        self.wrongs += [f"lost: {case} is not in the record" for case in self._truth - cases.keys()]
        for name, case in cases.items():
            if case["verdict"] not in ("error", self._truth[name]):
                self.wrongs.append(f"wrong verdict: {case}")
        if run.code == 1 and "fail" not in run.verdicts:
            self.wrongs.append("exit code 1 with no failing case")
        errors = sum(case["verdict"] == "error" for case in cases.values())
        self.tally["errors that were resumed"] += errors
        return not errors

    def _run(self, dice, *options):
        link, lines = self._link, []
        if link.machine:
            link.machine.plan(dice)
        for relay in link.relays if dice else ():
            actions = {"cut": relay.cut, "pulled cable": relay.silence}
            actions["long stall"] = lambda: time.sleep(LINK_TIMEOUT + 2)
            weights = link.on_the_line if self._pauses else _without_pauses(link.on_the_line)
            relay.tamper = Faults(dice.random(), link.every, weights, **actions)
            lines.append(relay.tamper)
        process = self._project.start("--target=lab", "run", "suite.toml", "--resume", *options)
        if dice:
            self._strike_between_results(process, dice)
        run = self._project.finish(process)
        for relay in link.relays:
            relay.tamper = None
            relay.cut()  # plug a pulled cable in again
        link.counts += sum((line.counts for line in lines), Counter())
        if link.machine:
            link.counts += link.machine.take_struck()
        self.tally["runs"] += 1
        return run

    def _strike_between_results(self, process, dice):
        def pause():
            process.send_signal(signal.SIGSTOP)
            time.sleep(TIMEOUT + 1)
            process.send_signal(signal.SIGCONT)

        actions = {"ctrun killed": (1, process.kill), **self._link.actions}
        if self._pauses:
            actions["Ctrl-Z"] = 0.7, pause
        weights = [weight for weight, _ in actions.values()]
        due = len(self._lines())
        while True:
            due += 1 + int(dice.expovariate(sum(weights) / 150))
            while len(self._lines()) < due:
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=0.05)
                    return
            (name,) = dice.choices(list(actions), weights)
            if process.poll() is None:
                self._link.counts[name] += 1
                actions[name][1]()


def _without_pauses(weights):
    return {name: w for name, w in weights.items() if name not in ("long stall", "pulled cable")}
