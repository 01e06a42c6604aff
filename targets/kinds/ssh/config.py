"""What ~/.ssh/config says about a host."""

import glob
import re
import shlex
from pathlib import Path

import paramiko

from ctrun.targets.errors import SetupError

_INCLUDE = re.compile(r"^[ \t]*include[ \t=]+(.+)$", re.IGNORECASE | re.MULTILINE)
_BLOCK = re.compile(r"^[ \t]*(?:host|match)[ \t=].*$", re.IGNORECASE | re.MULTILINE)
_MAX_INCLUDE_DEPTH = 16  # as OpenSSH


def openssh_options(host: str) -> paramiko.SSHConfigDict:
    path = Path("~/.ssh/config").expanduser()
    try:
        text = _with_includes(path, path.parent, 0) if path.exists() else ""
        options = paramiko.SSHConfig.from_text(f"{text}\nHost *\nPort 22").lookup(host)
        options.as_int("port")
    except (OSError, paramiko.SSHException, ValueError, RuntimeError) as error:
        raise SetupError(f"{path}: {error}.") from None
    return options


def _with_includes(path: Path, folder: Path, depth: int) -> str:
    """Read a config with the files that it includes. Paramiko does not follow Include."""
    if depth > _MAX_INCLUDE_DEPTH:
        raise ValueError(f"Include is nested more than {_MAX_INCLUDE_DEPTH} deep")
    text = path.read_text("utf-8-sig")

    def included(line: re.Match[str]) -> str:
        patterns = (folder / Path(word).expanduser() for word in shlex.split(line[1], True))
        files = (file for pattern in patterns for file in sorted(glob.glob(str(pattern))))
        around = ["Host *", *_BLOCK.findall(text, 0, line.start())][-1]
        return "".join(f"{_with_includes(Path(f), folder, depth + 1)}\n{around}\n" for f in files)

    return _INCLUDE.sub(included, text)
