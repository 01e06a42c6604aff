"""Running ctrun as a user does, in a folder with a config."""

import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ctrun.runner.demo.builds import PROGRAMS

CTRUN = str(Path(sys.executable).with_name("ctrun"))


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def record(self):
        return json.loads((self.folder / "results.json").read_text())

    @property
    def target(self):
        return self.record["targets"][0]

    @property
    def cases(self):
        return {case["id"]: case for case in self.target["cases"]}

    @property
    def verdicts(self):
        return {case["verdict"] for case in self.target["cases"]}

    def refused(self, *phrases):
        assert self.code == 2, self
        for phrase in phrases:
            assert phrase in self.stderr


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.tables = {}
        self.environment = None

    @classmethod
    def copy_of(cls, demo, folder):
        project = cls(folder)
        for name in ("testvec", "corridor"):
            shutil.copytree(demo / name, folder / name)
        (folder / "builds").symlink_to(demo / "builds")
        project.use_build("optimised")
        project.set("evs", vectors="testvec", corridor="corridor")
        project.set("evs", reference_decoder="builds/reference/demo_dec")
        return project

    def set(self, table, **values):
        """None removes a key."""
        self.tables.setdefault(table, {}).update(values)
        lines = []
        for name, keys in self.tables.items():
            lines.append(f"[{name}]")
            lines += [f"{k} = {json.dumps(v)}" for k, v in keys.items() if v is not None]
        (self.folder / "ctrun.toml").write_text("\n".join(lines) + "\n")

    def use_build(self, name):
        self.set("implementation", **programs_of(name))

    def wrap(self, role, body, build="reference", table="implementation", key=None):
        """Make a script the program. It has `codec` (the real one), `$out` and `$here`."""
        real = self.folder / programs_of(build)[role]
        script = write_script(
            self.folder / f"{key or role}.sh",
            f'here={shlex.quote(str(self.folder))}\ncodec() {{ {shlex.quote(str(real))} "$@"; }}\n'
            f"for out; do :; done\n{body}",
        )
        self.set(table, **{key or role: script.name})

    def count_calls(self, role, build="reference"):
        """Wrap a program. The function that this returns says how often it has run."""
        self.wrap(role, f'echo >>"$here/{role}.calls"; codec "$@"', build)
        calls = self.folder / f"{role}.calls"
        calls.write_text("")
        return lambda: len(calls.read_text())

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [CTRUN, *map(str, arguments)],
            cwd=self.folder,
            **{
                "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE,
                "text": True,
                "env": self.environment,
                **options,
            },
        )

    def finish(self, process, out="ctrun-run"):
        try:
            stdout, stderr = process.communicate(timeout=900)
        finally:
            process.kill()
        assert "Traceback" not in stderr, stderr
        return Run(process.returncode, stdout, stderr, self.folder / out)

    def ctrun(self, *arguments, **options):
        out = arguments[arguments.index("--out") + 1] if "--out" in arguments else "ctrun-run"
        return self.finish(self.start(*arguments, **options), out)


def programs_of(build):
    return {role: f"builds/{build}/{program}" for role, program in PROGRAMS.items()}


def write_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path
