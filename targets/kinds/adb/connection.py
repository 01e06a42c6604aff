"""Starting commands on an Android device, each through an `adb shell` of its own."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.identity import Identity
from ctrun.targets.kinds.adb.devices import AdbServer, is_on_the_network, only_device, why_unusable
from ctrun.targets.kinds.adb.settings import AdbSettings
from ctrun.targets.log import TargetLog
from ctrun.targets.shell.connection import Connection
from ctrun.targets.shell.driver import shell_target
from ctrun.targets.shell.relay import RelayChannel


class AdbConnection(Connection[AdbSettings]):
    def __init__(self, name: str, settings: AdbSettings, log: TargetLog) -> None:
        super().__init__(name, settings, log)
        self._server = AdbServer(settings.link_timeout, log)
        self._serial = settings.serial or os.environ.get("ANDROID_SERIAL")
        # All shells share one connection to the device, so only one thread may renew it.
        self._connecting = threading.Lock()
        self._connections = 0
        self._dead_connection: int | None = None

    def start(self, command: Sequence[str]) -> RelayChannel:
        with self._connecting:
            serial = self._chosen_serial()
            self._reach(serial)
            connection = self._connections
        shell = ["adb", "-s", serial, "shell", "-T"]
        try:
            return RelayChannel(shell, command, self.settings.link_timeout, self.log)
        except LabFault:
            self._dead_connection = connection  # adb may not notice that a link has gone silent
            self._check_version(serial)
            raise

    def address(self) -> str:
        return f"the Android device {self._chosen_serial()}"

    def identify(self, found: Identity) -> Identity:
        """Android calls every device localhost, so the record names it by its serial number."""
        is_nameless = found.hostname == "localhost"
        return replace(found, hostname=self._chosen_serial()) if is_nameless else found

    def _chosen_serial(self) -> str:
        """The first choice stays, so that a run never moves to another device."""
        if not self._serial:
            self._serial = only_device(self._server.devices(), f"targets.{self.name}.serial")
            self.log.step(f"using the only device, {self._serial}")
        return self._serial

    def _reach(self, serial: str) -> None:
        devices = self._server.devices()
        is_lost = devices.get(serial) in (None, "offline")
        if is_on_the_network(serial) and (is_lost or self._dead_connection == self._connections):
            # By itself, adb tries only every ten seconds, and forgets the device after a minute.
            self._connections += 1
            self._server.ask("disconnect", serial, may_fail=True)
            said = self._server.ask("connect", serial, may_fail=True)
            if serial not in (devices := self._server.devices()):
                raise LabFault(f"adb cannot reach the device {serial}: {said}")
        if error := why_unusable(serial, devices):
            raise error

    def _check_version(self, serial: str) -> None:
        try:
            features = self._server.ask("-s", serial, "features")
        except LabFault:
            return  # the device has gone, which the caller reports
        if "shell_v2" not in features:
            raise SetupError(
                f"the device {serial} lacks adb's feature shell_v2, so its shell would damage "
                "files.\nUse Android 7 or later, or reach the device over SSH."
            )


make = shell_target(AdbConnection)
