"""What the adb server knows of its devices."""

import re
import subprocess

from ctrun.targets.errors import ConnectionDropped, CtrunError, LabFault, SetupError
from ctrun.targets.log import TargetLog

_NETWORK_ADDRESS = re.compile(r"([\w.-]+|\[.+\]):\d+")
_ON_ITS_WAY = ("offline", "connecting", "authorizing")


class AdbServer:
    def __init__(self, timeout: float, log: TargetLog) -> None:
        self._timeout, self._log = timeout, log

    def devices(self) -> dict[str, str]:
        """Return each device's state by its serial number."""
        rows = (line.partition("\t") for line in self.ask("devices").splitlines())
        return {serial: state.strip() for serial, is_device, state in rows if is_device}

    def ask(self, *words: str, may_fail: bool = False) -> str:
        self._log.sent(command := " ".join(("adb", *words)))
        try:
            # In its own session, a server that this starts does not get the user's Ctrl-C.
            done = subprocess.run(
                ["adb", *words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=self._timeout,
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            raise LabFault(f"{command} did not answer for {self._timeout:g} s") from None
        except OSError as error:
            raise SetupError(
                f"cannot start adb: {error.strerror}.\n"
                "Install Android's platform tools, and put their folder on the PATH."
            ) from None
        self._log.received(done.stdout + done.stderr)
        if done.returncode != 0 and not may_fail:
            last_line = done.stderr.strip().rpartition("\n")[2]
            raise LabFault(f"{command} failed with status {done.returncode}: {last_line}")
        return done.stdout.strip()


def is_on_the_network(serial: str) -> bool:
    return bool(_NETWORK_ADDRESS.fullmatch(serial))


def only_device(devices: dict[str, str], key: str) -> str:
    if not devices:
        raise LabFault(
            "adb sees no device.\nConnect one, and turn on USB debugging there. "
            f"For a device on the network, set {key} to its HOST:PORT."
        )
    if len(devices) > 1:
        raise SetupError(f"adb sees several devices: {_listing(devices)}.\nSet {key} to one.")
    return next(iter(devices))


def why_unusable(serial: str, devices: dict[str, str]) -> CtrunError | None:
    if (state := devices.get(serial)) == "device":
        return None
    if state is None:
        others = f" It sees {_listing(devices)}." if devices else ""
        return LabFault(f"adb does not see the device {serial}.{others}")
    if state == "unauthorized":
        return SetupError(
            f"the device {serial} is unauthorized.\n"
            'Unlock it, and answer "Allow USB debugging?" with "Always allow from this computer".'
        )
    if state.startswith("no permissions"):
        return SetupError(
            f"your user may not open the USB device {serial}.\n"
            "Install udev rules for it, and join the group plugdev."
        )
    if state in _ON_ITS_WAY:
        return ConnectionDropped(f"the device {serial} is {state}")
    return LabFault(f"the device {serial} is in the state {state}, and does not run Android")


def _listing(devices: dict[str, str]) -> str:
    named = (name if state == "device" else f"{name} ({state})" for name, state in devices.items())
    return ", ".join(sorted(named))
