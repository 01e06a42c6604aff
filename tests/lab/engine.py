"""A Docker engine of the tests' own, which leaves the host's networking alone."""

import os
import shutil
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path

from tests.lab.tools import eventually, require, unavailable

_ISOLATED = ("--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false")
_APT_SOURCES = ("/etc/apt/sources.list.d/debian.sources", "/etc/apt/sources.list")


class Engine:
    def __init__(self, *options):
        dockerd = require("dockerd", "docker")
        if os.geteuid():
            unavailable("only root can start a Docker engine")
        self.folder = Path(tempfile.mkdtemp())  # short, since it holds sockets
        self.host = f"unix://{self.folder}/docker.sock"
        self.environment = {**os.environ, "DOCKER_HOST": self.host}
        (self.folder / "daemon.json").write_text("{}")
        places = {
            "config-file": "daemon.json",
            "data-root": "data",
            "exec-root": "exec",
            "pidfile": "pid",
        }
        self._command = [dockerd, "-H", self.host, *_ISOLATED, *options]
        self._command += [f"--{option}={self.folder / name}" for option, name in places.items()]
        self.start()

    def start(self):
        for stale in ("pid", "exec/containerd/containerd.pid"):
            (self.folder / stale).unlink(missing_ok=True)
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)
        eventually(self._answers, 120)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def remove(self):
        self.stop()
        subprocess.run(["umount", self.folder / "exec/netns/default"], capture_output=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def docker(self, *arguments, **options):
        """Through Docker's own client, and not the code under test."""
        environment = {**self.environment, "DOCKER_BUILDKIT": "0"}
        done = subprocess.run(
            ["docker", *arguments], env=environment, capture_output=True, text=True, **options
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def containers(self):
        return self.docker("ps", "-aq").split()

    def remains(self):
        return self.containers() + self.docker("volume", "ls", "-q").split()

    def derive(self, name, dockerfile):
        self.docker("build", "--network=host", "-t", name, "-", input=dockerfile)
        return name

    @cached_property
    def busybox(self):
        root = self.folder / "busybox"
        (root / "bin").mkdir(parents=True)
        shutil.copy(require("busybox"), root / "bin")
        (root / "usr").mkdir()
        (root / "usr/bin").symlink_to("../bin")
        subprocess.run(
            [require("chroot"), root, "/bin/busybox", "--install", "-s", "/bin"], check=True
        )
        return self._import("lab-busybox", ["tar", "-C", root, "-c", "."])

    @cached_property
    def debian(self):
        """In place of an image registry: Debian 12 from apt, with the host's private CAs."""
        sources = next(path for path in _APT_SOURCES if Path(path).exists())
        command = [require("mmdebstrap"), "--quiet", "--variant=apt"]
        if Path("/usr/local/share/ca-certificates").exists():
            command += [
                "--customize-hook=copy-in /usr/local/share/ca-certificates /usr/local/share"
            ]
        return self._import("lab-debian", [*command, "bookworm", "-", sources])

    @cached_property
    def micromamba(self):
        (self.folder / "micromamba/bin").mkdir(parents=True)
        shutil.copy(require("micromamba"), self.folder / "micromamba/bin")
        return self._import("lab-micromamba", ["tar", "-C", self.folder / "micromamba", "-c", "."])

    def _import(self, name, command):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as tar:
            self.docker("import", "-", name, stdin=tar.stdout)
        assert tar.returncode == 0
        return name

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
        probe = subprocess.run(["docker", "info"], env=self.environment, capture_output=True)
        return probe.returncode == 0
