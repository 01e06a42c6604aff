"""ctrun reaches the machine that `ssh HOST` reaches, with whatever lets that log in."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import Job
from ctrun.targets.kinds.ssh.connection import SshConnection
from ctrun.targets.kinds.ssh.settings import SshSettings
from ctrun.targets.log import TargetLog
from tests.lab.servers import start_openssh
from tests.lab.tools import eventually, make_key, require
from tests.project import write_script

USUAL = "Host *\nHostName 127.0.0.1\nIdentityFile {key}\nUserKnownHostsFile {home}/.ssh/known_hosts"


def sign(authority, key, *options):
    command = ["ssh-keygen", "-q", "-s", authority, "-I", "test", *options, f"{key}.pub"]
    subprocess.run(command, check=True)


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    """Two servers that accept the same key. The right one also works with certificates."""
    folders = {name: tmp_path_factory.mktemp(name) for name in ("right", "wrong")}
    authority = folders["right"] / "ca"
    make_key(authority)
    right = start_openssh(
        folders["right"], f"TrustedUserCAKeys={authority}.pub", "AcceptEnv=LC_*", MACHINE="right"
    )
    right.stop()
    sign(authority, folders["right"] / "host", "-h", "-n", "127.0.0.1")
    right.command.append(f"-oHostCertificate={folders['right']}/host-cert.pub")
    right.start()
    wrong = start_openssh(folders["wrong"], MACHINE="wrong")
    shutil.copy(folders["right"] / "authorized", folders["wrong"])
    right.authority = authority
    yield right, wrong
    right.stop()
    wrong.stop()


class User:
    """Someone with a home folder of their own."""

    def __init__(self, home, right, wrong):
        self.home, self.right, self.wrong = home, right, wrong
        self.config, self.known_hosts = home / ".ssh/config", home / ".ssh/known_hosts"
        self.config.parent.mkdir()
        self._nc = f"{require('busybox')} nc"
        lines = (f"[127.0.0.1]:{each.port} {each.host_key}\n" for each in (right, wrong))
        self.known_hosts.write_text("".join(lines))

    def write(self, config, usual=USUAL):
        names = {"right": self.right.port, "wrong": self.wrong.port, "user": self.right.user}
        names |= {"home": self.home, "key": self.right.key, "nc": self._nc}
        self.config.write_text(f"{config}\n{usual}\n".format(**names))

    def write_login(self, lines):
        self.write(f"Port {{right}}\n{lines}", re.sub("IdentityFile.*", "", USUAL))

    def new_key(self, name, kind="ed25519", passphrase=""):
        with (self.right.key.parent / "authorized").open("a") as authorized:
            authorized.write(make_key(self.home / name, kind, passphrase))
        return self.home / name

    def ssh(self, *words):
        command = [require("ssh"), "-F", self.config, "-oBatchMode=yes", *words]
        command.insert(3, "-oKexAlgorithms=curve25519-sha256")  # the default takes much longer
        return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)

    def connection(self, **keys):
        settings = SshSettings.model_validate({"host": "board", **keys})
        return SshConnection("bench", settings, TargetLog("bench"))

    def ctrun(self, asking="$MACHINE", **keys):
        """Log in, and return what the shell there says."""
        channel = self.connection(**keys).start(["sh"])
        channel.send(f'echo "{asking}"\n'.encode())
        answer = channel.receive(30).decode().strip()
        channel.close(30)
        return answer

    def reaches_the_board_as_ssh_does(self):
        return self.ssh("board", "echo $MACHINE").stdout.strip() == self.ctrun() == "right"

    def follow_the_advice(self, problem, **keys):
        with pytest.raises(SetupError, match=problem) as refusal:
            self.ctrun(**keys)
        command = re.search("run: (.*)", str(refusal.value))[1]
        # ssh would not look for the config in $HOME.
        subprocess.run(f'ssh() {{ command ssh -F {self.config} "$@"; }}; {command}', shell=True)
        return str(refusal.value)


@pytest.fixture
def user(machines, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.chdir(tmp_path)
    return User(tmp_path, *machines)


@contextmanager
def no_ssh_program(folder):
    (folder / "bin").mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        if not (folder / "bin/sh").exists():
            (folder / "bin/sh").symlink_to(shutil.which("sh"))
        patch.setenv("PATH", str(folder / "bin"))
        yield


@contextmanager
def running(*command, until):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(until)
            yield
        finally:
            process.terminate()


CONFIGS = {
    "a comment": "Host other # the old board\nPort {wrong}\nHost board\nPort {right} # new",
    "Match Host": "Match Host other\nPort {wrong}\nMatch OriginalHost board\nPort={right}",
    "Match final": "Match final host 127.0.0.1\nPort {right}\nMatch final all\nPort {wrong}",
    "Match user": "Match !user {user}\nPort {wrong}\nMatch user x,{user}\nPort {right}",
    "Match exec": 'Match exec "test %n = x"\nPort {wrong}\nMatch exec true\nPort {right}',
    "an unused Include": "Host b* !board\nInclude wrong\nHost board\nPort {right}",
    "tokens in a proxy": "Port {right}\nProxyCommand sh -c 'test %r%n = {user}board && {nc} %h %p'",
    "a proxy before a jump": "Host board\nPort {right}\nProxyCommand {nc} %h %p\n"
    "Host * !gate\nProxyJump gate\nHost gate\nPort 1",
    "a jump before a proxy": "Host board\nPort {right}\nProxyJump %r@gate # new\n"
    "ProxyCommand {nc} %h {wrong}\nHost gate\nPort {wrong}",
    "tokens in known hosts": "Port {right}\nUserKnownHostsFile {home}/none {home}/%n-%p",
}


@pytest.mark.parametrize("config", CONFIGS)
def test_the_config_names_the_same_machine_with_and_without_ssh(user, config):
    user.write(CONFIGS[config])
    (user.home / ".ssh/wrong").write_text(f"Host *\nPort {user.wrong.port}\n")
    shutil.copy(user.known_hosts, user.home / f"board-{user.right.port}")
    assert user.reaches_the_board_as_ssh_does()
    address = user.connection().address()
    with no_ssh_program(user.home):
        assert (user.ctrun(), user.connection().address()) == ("right", address)


def test_without_ssh_a_config_that_needs_it_is_refused(user):
    user.write("CanonicalizeHostname yes\nHost 127.0.0.1\nPort {right}")
    assert user.reaches_the_board_as_ssh_does()
    with no_ssh_program(user.home):
        with pytest.raises(SetupError, match="CanonicalizeHostname needs a working ssh"):
            user.ctrun()
        user.write("Match localnetwork 192.0.2.0/24\nPort {wrong}\nHost board\nPort {right}")
        with pytest.raises(SetupError, match="Match localnetwork needs a working ssh"):
            user.ctrun()


def test_a_config_that_ssh_refuses_still_works_and_errors_say_why(user):
    user.write("UseKeychain yes\nPort {right}")
    assert user.ctrun() == "right"
    with pytest.raises(SetupError, match=r"(?s)refused the login.*own SSH client.*usekeychain"):
        user.ctrun(user="nobody")
    user.write("Hots other\nPort {wrong}\nHost board\nPort {right}")
    with pytest.raises(SetupError, match="Hots is not an option, but host is"):
        user.ctrun()


def test_the_address_of_the_lock_is_that_of_the_first_release(user):
    user.write("Host gate\nPort 2")
    addresses = [user.connection(**keys).address() for keys in ({"port": 7}, {"jump": "gate"})]
    assert addresses == ["127.0.0.1 port 7", "127.0.0.1 port 22 behind 127.0.0.1 port 2"]
    user.write("ProxyCommand relay %h %p")
    assert user.connection().address() == "127.0.0.1 port 22 behind proxy b4225fd7"
    user.write("ProxyCommand relay %n")
    assert user.connection().address() != user.connection(host="other").address()


def test_the_keys_of_the_table_take_priority(user):
    refusing = "PubkeyAuthentication no\nPreferredAuthentications password"
    user.write(f"Port {{wrong}}\nUser nobody\nProxyJump gate\n{refusing}")
    table = {"port": user.right.port, "user": user.right.user, "key": user.right.key}
    assert user.ctrun(**table, jump="none") == "right"


def test_options_for_a_terminal_session_do_not_reach_a_job(user, bench_on, monkeypatch):
    monkeypatch.setenv("LC_PAPER", "C")
    busy_port = f"LocalForward {user.wrong.port} 127.0.0.1:1\nExitOnForwardFailure yes"
    user.write(
        "Host board\nProxyJump gate\nHost *\nPort {right}\nRequestTTY force\nRemoteCommand tmux\n"
        "PermitLocalCommand yes\nLocalCommand touch {home}/ran\nSessionType none\nStdinNull yes\n"
        "ForkAfterAuthentication yes\nSendEnv LC_*\nLogLevel QUIET\nControlMaster auto\n"
        f"ControlPath {{home}}/%n\nControlPersist 5\n{busy_port}"
    )
    bench = bench_on("host")
    bench.table = {"kind": "ssh", "host": "board", "lock": False}
    content = b"\n~.\r~?" + bytes(range(256))
    target = bench.open("cat in >out; printf %s $LC_PAPER >>out", slow_link=False)
    job = Job("iut", [], {"in": content}, {"out": 1000}, 60)
    assert target.run(job).outputs == {"out": content}
    assert not {"ran", "board", "gate"} & set(os.listdir(user.home))


def test_an_encrypted_key_that_an_agent_holds(user, monkeypatch):
    key, socket = user.new_key("locked"), user.home / "agent"
    with running(require("ssh-agent"), "-D", "-a", socket, until=socket.exists):
        subprocess.run(["ssh-add", "-q", key], env={**os.environ, "SSH_AUTH_SOCK": socket})
        subprocess.run(["ssh-keygen", "-qp", "-a1", "-N", "open sesame", "-f", key], check=True)
        user.write_login("IdentityAgent {home}/agent")
        assert user.reaches_the_board_as_ssh_does()
        user.write_login("")
        with pytest.raises(SetupError, match=r"locked .the server knows it.*passphrase_env"):
            user.ctrun(key=key)
        monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
        assert user.ctrun(key=key) == "right"


def test_a_wrong_passphrase_is_named_and_the_users_own_askpass_is_asked(user, monkeypatch):
    key = user.new_key("locked")
    subprocess.run(["ssh-keygen", "-qp", "-a1", "-N", "open sesame", "-f", key], check=True)
    user.write_login("")
    monkeypatch.setenv("SECRET", "~guess~")
    with pytest.raises(SetupError, match="the right passphrase"):
        user.ctrun(key=key, passphrase_env="SECRET")
    monkeypatch.setenv("SSH_ASKPASS", str(write_script(user.home / "ask", "echo open sesame")))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    assert user.ctrun(key=key) == "right"


def test_a_pkcs8_key_beside_a_stale_certificate(user):
    key = user.new_key("pkcs8", "ecdsa")
    subprocess.run(["ssh-keygen", "-qp", "-N", "", "-m", "PKCS8", "-f", key], check=True)
    sign(user.right.authority, key, "-n", user.right.user, "-V", "20010101:20020101")
    assert key.read_text().startswith("-----BEGIN PRIVATE KEY")
    user.write_login("IdentityFile {home}/pkcs8")
    assert user.reaches_the_board_as_ssh_does()


def test_certificates_of_the_user_and_of_the_host(user):
    make_key(user.home / "plain")
    sign(user.right.authority, user.home / "plain", "-n", user.right.user)
    (user.home / "plain-cert.pub").rename(user.home / "certificate")
    user.known_hosts.write_text(
        f"@cert-authority * {Path(f'{user.right.authority}.pub').read_text()}"
    )
    user.write_login("IdentityFile {home}/plain\nCertificateFile {home}/certificate")
    assert user.reaches_the_board_as_ssh_does()
    assert user.ctrun(known_hosts=user.known_hosts) == "right"


def test_files_as_git_and_ci_leave_them(user):
    """The first release took all of these, and ssh would refuse most."""
    folder = user.home / '100% "odd" \\name'
    folder.mkdir()
    (folder / "id").write_bytes(user.right.key.read_bytes().replace(b"\n", b"\r\n").strip())
    (folder / "id").chmod(0o600)
    shutil.copy(user.right.key, folder / "${KEY}")
    for copy in (user.home / ".ssh/id_ed25519", user.home / "lab key"):
        shutil.copy(user.right.key, copy)
        copy.chmod(0o644)
    shutil.copy(user.right.key, folder / "good")
    shutil.copy(user.known_hosts, folder)
    table = {"host": "127.0.0.1", "port": user.right.port}
    assert user.ctrun(**table) == "right"  # with no config, and $HOME is not the home in passwd
    (user.home / ".ssh/id_ed25519").unlink()
    for key in (folder / "id", folder / "good", folder / "${KEY}", user.home / "lab key"):
        assert user.ctrun(**table, key=key, known_hosts=folder / "known_hosts") == "right"


def test_the_advice_for_a_host_key_works(user):
    user.known_hosts.write_text(f"[127.0.0.1]:{user.wrong.port} {user.wrong.host_key}\n")
    user.write("Port {right}\nUserKnownHostsFile /dev/null")
    advice = user.follow_the_advice("not known")
    assert user.ctrun(known_hosts=Path(re.search('known_hosts to "(.*)"', advice)[1])) == "right"
    user.write(
        "Host board\nPort {right}\nHostKeyAlias rack\nProxyJump gate\nHost gate\nPort {wrong}"
    )
    with user.known_hosts.open("a") as known_hosts:
        known_hosts.write(f"rack {user.wrong.host_key}\n")
    user.follow_the_advice("host key of rack has changed")
    assert user.ctrun() == "right"


def test_only_the_ssh_config_can_turn_the_check_of_host_keys_off(user):
    user.write("Port {right}\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null")
    assert user.reaches_the_board_as_ssh_does()
    (user.home / "empty").touch()
    with pytest.raises(SetupError, match="not known"):
        user.ctrun(known_hosts=user.home / "empty")
    assert (user.home / "empty").read_text() == ""


def test_a_refusal_says_how_far_the_login_got(user, tmp_path_factory):
    folder = tmp_path_factory.mktemp("strict")
    server = start_openssh(folder, "AuthenticationMethods=publickey,password", "MaxAuthTries=2")
    try:
        table = {"port": server.port, "known_hosts": server.known_hosts}
        user.write_login("")
        with pytest.raises(SetupError, match=r"(?s)offers: password.*second method.*password_env"):
            user.ctrun(**table, key=server.key)
        user.write("".join(f"IdentityFile {user.new_key(name)}\n" for name in "abc"))
        with pytest.raises(SetupError, match=r"/a; the key .*/b; .*allows no more attempts"):
            user.ctrun(**table)
        user.write("Ciphers aes128-cbc")
        with pytest.raises(SetupError, match=r"no matching cipher found. Their offer: chacha20"):
            user.ctrun(**table)
    finally:
        server.stop()


def test_an_open_connection_is_used_only_where_ctrun_cannot_log_in(user):
    socket = user.home / "open"
    user.write_login("ControlPath {home}/open")
    master = [require("ssh"), "-F", user.config, "-MN", "-i", user.right.key, "board"]
    with running(*master, until=socket.exists):
        assert user.ctrun() == "right"
        assert user.ctrun(port=user.wrong.port, key=user.right.key) == "wrong"
        with pytest.raises(SetupError, match="refused the login"):
            user.ctrun(port=user.wrong.port)
    with pytest.raises(SetupError, match="refused the login"):
        user.ctrun()


def test_a_proxy_command_gets_no_password_and_its_complaint_is_shown(user, monkeypatch):
    monkeypatch.setenv("SECRET", "~secret~")
    asks = 'true | "$SSH_ASKPASS" Password: >{home}/got; echo the relay is off >&2'
    user.write(f"ProxyCommand {asks}")
    with pytest.raises(LabFault, match=r"cannot reach .* behind proxy .*the relay is off"):
        user.ctrun(password_env="SECRET")
    assert (user.home / "got").read_text() == ""


def test_a_login_script_that_ends_or_leaves_a_process(user):
    def key_that_runs(name, script):
        with (user.right.key.parent / "authorized").open("a") as authorized:
            login = write_script(user.home / f"{name}.sh", script)
            authorized.write(f'command="{login}" {make_key(user.home / name)}')
        return user.home / name

    user.write_login("")
    with pytest.raises(LabFault, match="accepted the login, but gave no shell: No account"):
        user.ctrun(key=key_that_runs("closed", "echo No account; exit 1"))
    # The process holds the connection open for 20 s, unless it is told to end.
    ended, stop = user.home / "ended", user.home / "stop"
    wait = f"for _ in $(seq 200); do [ -e {stop} ] || sleep 0.1; done; touch {ended}"
    assert user.ctrun(key=key_that_runs("busy", f"({wait}) &\nexec sh")) == "right"
    assert not ended.exists()
    stop.touch()
