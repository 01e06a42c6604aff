"""The host with the tools of a stock Yocto image: Debian's busybox, less what Yocto turns off."""

from tests.lab.tools import require
from tests.project import write_script

# Among others, Yocto has no base64, cksum, nice, split, timeout or truncate.
_APPLETS = (
    "cat chmod cut df env grep gzip hexdump ln ls md5sum mkdir mkfifo nproc rm sed setsid "
    "sha256sum sleep stat stty tail time tr uname wc"
)
_ABSENT_OPTIONS = {
    "head": "-c*",
    "dd": "ibs=* | obs=* | conv=* | iflag=* | oflag=* | status=*",
    "od": "-A* | -t*",
}


def yocto_settings(folder):
    """A `[targets.NAME]` table. The shell is dash, since busybox's would use its own applets."""
    (tools := folder / "yocto").mkdir()
    busybox = require("busybox")
    (tools / "sh").symlink_to(require("dash"))
    for applet in _APPLETS.split():
        (tools / applet).symlink_to(busybox)
    for applet, options in _ABSENT_OPTIONS.items():
        refusal = f'case $word in {options}) echo "{applet}: invalid option" >&2; exit 1 ;; esac'
        write_script(tools / applet, f'for word; do {refusal}; done; exec {busybox} {applet} "$@"')
    return {"kind": "command", "command": ["env", f"PATH={tools}", "sh", "-c"], "lock": False}
