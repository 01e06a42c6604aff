"""Starting containers. Each lane has its own, so one job cannot use up another's memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from docker.types import LogConfig

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.identity import Identity
from ctrun.targets.job import MIB
from ctrun.targets.kinds.docker.channel import CannotStart, ContainerChannel
from ctrun.targets.kinds.docker.engine import OWNER_LABEL, DockerEngine
from ctrun.targets.kinds.docker.lane import SandboxLane
from ctrun.targets.kinds.docker.settings import DockerSettings
from ctrun.targets.lifecycle.managed_target import HOST
from ctrun.targets.lifecycle.owner import owner
from ctrun.targets.shell.connection import Connection
from ctrun.targets.shell.driver import shell_target

_NOBODY = 65534


class DockerConnection(Connection[DockerSettings]):
    lanes_share_a_disk = False
    lane_class = SandboxLane
    _image: dict[str, Any] | None = None
    _address = HOST

    def start(self, command: Sequence[str]) -> ContainerChannel:
        engine = DockerEngine(self.settings.link_timeout)
        if self._image is None:
            assert self.settings.image
            self.log.step(f"finding or pulling the image {self.settings.image}")
            engine.remove_abandoned()
            self._address = HOST if engine.is_local else engine.address
            self._image = engine.image(self.settings.image, f"targets.{self.name}.image")
        self.log.step(f"starting a container on the Docker engine at {engine.address}")
        try:
            return ContainerChannel(engine, self._options(engine, self._image, command))
        except CannotStart as refusal:
            raise self._explain(str(refusal)) from None

    def address(self) -> str:
        return self._address

    def identify(self, found: Identity) -> Identity:
        assert self._image
        return replace(found, image=self._image["Id"])

    def _options(
        self, engine: DockerEngine, image: dict[str, Any], command: Sequence[str]
    ) -> dict[str, Any]:
        memory = self.settings.memory_mib * MIB
        # An image's VOLUME would be a hole in the read-only root, of any size.
        tmpfs = dict.fromkeys((image.get("Config") or {}).get("Volumes") or (), "ro")
        # Some runtimes copy the mode of the image's folder, such as 755, so we must own it.
        mine = "U" if engine.is_podman else f"uid={_NOBODY},gid={_NOBODY}"
        for folder in ("/tmp", self.settings.workdir or "/tmp"):
            tmpfs[folder] = f"exec,mode=1777,{mine},size={memory // 2}"
        return {
            "image": image["Id"],
            "entrypoint": list(command),
            "user": f"{_NOBODY}:{_NOBODY}",
            "working_dir": "/",
            "labels": {OWNER_LABEL: owner()},
            "healthcheck": {"test": ["NONE"]},
            "stop_signal": "SIGKILL",
            "use_config_proxy": False,  # a proxy's address may hold a password
            "host_config": engine.api.create_host_config(
                auto_remove=True,
                init=False,
                network_mode=self.settings.network,
                read_only=True,
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                mem_limit=memory,
                memswap_limit=memory,
                pids_limit=self.settings.processes,
                tmpfs=tmpfs,
                log_config=LogConfig(type="none"),  # or the engine keeps a copy of every output
            ),
        }

    def _explain(self, refusal: str) -> SetupError | LabFault:
        table, workdir = f"targets.{self.name}", self.settings.workdir
        if "executable file not found" in refusal or "exec format error" in refusal:
            return SetupError(
                f"the image {self.settings.image} has no shell that this engine can run.\n"
                f"Set {table}.image to one with busybox or coreutils, for the engine's machine."
            )
        if workdir and (workdir in refusal or "container init" in refusal):
            return SetupError(f"cannot work in {workdir}: {refusal}.\nChange {table}.workdir.")
        if f"network {self.settings.network} not found" in refusal:
            return SetupError(f"{refusal}.\nChange {table}.network.")
        return LabFault(f"the Docker engine cannot start a container: {refusal}")


make = shell_target(DockerConnection)
