"""Running Windows programs on a target that has Wine. The shell's side is wine.sh."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.program import Program
from ctrun.targets.shell.shell import Shell, command_line

_SETTINGS = (
    *("-u", "WINEARCH", "-u", "DISPLAY", "-u", "WAYLAND_DISPLAY"),  # a dialog would wait for ever
    "LC_ALL=C.UTF-8",
    "WINEDEBUG=-all,err+module",  # it names a missing DLL
    # No offer to download .NET or a browser, no menu entries, and no debugger after a crash.
    "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d",
)
_INSTALL = {
    "i686": "sudo dpkg --add-architecture i386 && sudo apt update && "
    "sudo apt install wine wine32:i386",
    "x86_64": "sudo apt install wine wine64",
}
_ELSEWHERE = (
    "If this machine cannot run Wine, use a target that can: pass --target for an IUT, "
    "or set evs.reference_target for the reference programs."
)
_LONGEST_START_SECONDS = 600


def is_for_wine(program: Program, launcher: Sequence[str]) -> bool:
    """Tell whether ctrun starts Wine for a program. With another launcher, it does not."""
    names = " ".join(PurePosixPath(word).name for word in launcher)
    return program.is_windows and bool(re.fullmatch(r"(wine(64|-\w+)?)?", names))


class Wine:
    """A running Wine server, which ends with the lane's shell."""

    def __init__(
        self, shell: Shell, folder: str, programs: Sequence[Program], launcher: Sequence[str]
    ) -> None:
        self._shell = shell
        self._programs = programs
        self._folder = f"{folder}/wine"
        found, path = shell.ask(command_line("command", "-v", *launcher or ["wine"]))
        if not found:
            raise self._unusable(programs[0], "Wine is not installed")
        shell.say(f"wine={command_line(path)} wine_settings={command_line(' '.join(_SETTINGS))}")
        shell.log.step("starting Wine")
        shell.load("shell/wine.sh")
        said = shell.run('mkdir "$folder/wine" && WINEDEBUG=-all "$wine" --version')[1]
        if not (version := re.search(r"(?m)^wine-[\w.-]+", said)):
            raise self._unusable(programs[0], f"{path} does not start: {_last_line(said)}")
        self.version = version[0]
        self._start(self._find_prefix(prefer_the_users=bool(launcher)))
        places = (f"WINEPREFIX={self._folder}/prefix", f"TMPDIR={self._folder}")
        self.launcher = ["env", *_SETTINGS, *places, path]

    def is_alive(self) -> bool:
        """Check the Wine server. Without it a program ends early, and may still exit with 0."""
        return self._shell.call("wine_is_alive")[0]

    def _find_prefix(self, prefer_the_users: bool) -> str:
        """Find or make a prefix. A user who sets Wine as the launcher may have DLLs in theirs."""
        theirs = 'printf %s "${WINEPREFIX:-$HOME/.wine}"'
        given = self._shell.ask(theirs if prefer_the_users else 'printf %s "$CTRUN_WINE_PREFIX"')[1]
        if given and self._shell.call("test", "-r", f"{given}/system.reg")[0]:
            return given
        machines = sorted({str(program.machine) for program in self._programs})
        prefix = f"{self._shell.ask('prefix_folder')[1]}/{'-'.join([self.version, *machines])}"
        self._must("Wine cannot make its prefix", "provide_prefix", prefix, *machines)
        return prefix

    def _start(self, prefix: str) -> None:
        for program in self._programs:
            if not self._shell.call("system_of", prefix, str(program.machine))[0]:
                raise self._unusable(program, f"this Wine cannot run {program.machine} programs")
        words = ["start_wine", prefix, str(self._programs[0].machine)]
        if all(program.uses_only_files for program in self._programs):
            words.append("without-services")
        self._must("Wine does not start", *words)

    def _must(self, problem: str, *words: str) -> None:
        self._shell.say(command_line("slowly", *words))
        status = self._shell.wait_for("wine", _LONGEST_START_SECONDS)
        if status is None:
            raise LabFault(f"Wine did not start within {_LONGEST_START_SECONDS} s")
        said = self._shell.run("wait $wine_job; wine_job=")[1]
        if status != "0":
            said = said or self._shell.call("tail", f"{self._folder}/log")[1]
            raise self._unusable(self._programs[0], f"{problem}: {_last_line(said)}")

    def _unusable(self, program: Program, problem: str) -> SetupError:
        command = _INSTALL.get(str(program.machine))
        install = f"On Debian or Ubuntu, install Wine with:\n  {command}\n" if command else ""
        return SetupError(
            f"{program.path.name} is a Windows program, and {problem}.\n{install}{_ELSEWHERE}"
        )


def _last_line(text: str) -> str:
    return text.rpartition("\n")[2].rstrip(".") or "it gave no reason"
