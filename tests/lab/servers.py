import getpass
import os
import socket
import subprocess
from pathlib import Path

from tests.lab.tools import eventually, free_port, make_key, require


class SshServer:
    """A process that serves SSH on a loopback port."""

    def __init__(self, folder, command, port, user, key, host_key, log=None):
        self.command, self.port, self.user, self.key = command, port, user, key
        self.defaults, self._log = {}, log
        self.host_key = " ".join(host_key.split()[:2])
        self.known_hosts = folder / "known_hosts"
        self.known_hosts.write_text(f"[127.0.0.1]:* {self.host_key}\n")
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log
        )
        try:
            eventually(self._answers, 120)
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.kill()
        self.process.wait()

    def settings(self, **more):
        """The server as a `[targets.NAME]` table."""
        return {
            "kind": "ssh",
            "host": "127.0.0.1",
            "port": self.port,
            "user": self.user,
            "key": str(self.key),
            "known_hosts": str(self.known_hosts),
            **self.defaults,
            **more,
        }

    def ssh_command(self, *options, port=None):
        """OpenSSH's client, logging in to the server. `port` may be that of a link to it."""
        login = ["-F", "/dev/null", "-i", str(self.key), "-p", str(port or self.port)]
        trust = ["-o", "BatchMode=yes", "-o", f"UserKnownHostsFile={self.known_hosts}"]
        return [require("ssh"), *login, *trust, *options, f"{self.user}@127.0.0.1"]

    def command_settings(self, port=None, **more):
        """The server as a `[targets.NAME]` table of kind `command`."""
        return {"kind": "command", "command": self.ssh_command(port=port), **self.defaults, **more}

    def sh(self, script):
        """Look at the machine through OpenSSH's client, and not through the code under test."""
        command = [*self.ssh_command(), "sh"]
        return subprocess.run(command, input=script, stdout=subprocess.PIPE, text=True).stdout

    def _answers(self):
        assert self.process.poll() is None, f"{self.command[0]} ended"
        try:
            # QEMU's forwarded port accepts connections before the board's server is up.
            with socket.create_connection(("127.0.0.1", self.port), 1) as link:
                return link.recv(4) == b"SSH-"
        except OSError:
            return False


def start_openssh(folder, *more, **environment):
    """`more` are options of sshd, as NAME=VALUE."""
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    port, host_key = free_port(), make_key(folder / "host")
    make_key(folder / "host_ecdsa", "ecdsa")
    (folder / "authorized").write_text(make_key(folder / "id"))
    options = {
        "ListenAddress": f"127.0.0.1:{port}",
        "PidFile": "none",
        "AuthorizedKeysFile": folder / "authorized",
        "StrictModes": "no",
        "AuthenticationMethods": "publickey",
        "SetEnv": " ".join(f"{k}={v}" for k, v in {"HOME": folder, **environment}.items()),
    }
    command = [require("sshd"), "-D", "-f", "/dev/null", "-E", folder / "log"]
    command += ["-h", folder / "host", "-h", folder / "host_ecdsa"]
    command += [f"-o{option}" for option in more]
    command += [f"-o{name}={value}" for name, value in options.items()]
    server = SshServer(folder, command, port, getpass.getuser(), folder / "id", host_key)
    server.defaults = {"lock": False}  # it is the host itself, which other tests use meanwhile
    return server
