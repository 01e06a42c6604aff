"""`ctrun evs` in the sandbox, with an engine that is remote, absent, forbidden or dying."""

import os
import shutil
import socket
import subprocess

import pytest

from ctrun.targets.errors import SetupError
from ctrun.targets.kinds.docker.endpoint import find_endpoint
from ctrun.targets.kinds.docker.engine import OWNER_LABEL
from ctrun.targets.lifecycle.owner import owner
from tests.lab.engine import Engine
from tests.lab.servers import start_openssh
from tests.lab.tools import eventually, free_port, require
from tests.project import CTRUN, Run, write_script

JBM = ("--target", "sandbox", "evs", "--test", "jbm")
DECODE = ("--target", "sandbox", "--jobs", "1", "evs", "--test", "dec")


@pytest.fixture
def sandboxed(project, static_build):
    project.set("targets.sandbox", kind="docker", image="lab-busybox", reconnect=0)
    project.set("implementation", decoder=str(static_build / "demo_dec"))
    return project


def stall(project, engine):
    """Starts a run, and returns when its third case is waiting in a container."""
    project.set(
        "targets.sandbox", launcher=["sh", "-c", 'case $* in *f06*) sleep 5;; esac; "$@"', "-"]
    )
    process = project.start(*DECODE, env=engine.environment)
    journal = project.folder / "ctrun-run/journal.jsonl"
    eventually(lambda: journal.exists() and journal.read_text().count("\n") >= 2)
    return process


def test_the_host_and_the_sandbox_side_by_side(sandboxed, engine):
    sandboxed.set("targets.sandbox", image=engine.busybox)
    sandboxed.set("targets.local", decoder="builds/buggy/demo_dec")
    run = sandboxed.ctrun("--target", "local", *JBM, env=engine.environment)
    rows = [line.split() for line in run.stdout.splitlines()]
    table = rows[rows.index(["case", "local", "sandbox"]) + 1 :][:2]
    assert table == [["jbm/demo16_6400.jbm.OUT", "fail", "exact"], ["passed", "0/1", "1/1"]]
    image = engine.docker("inspect", "-f", "{{.Id}}", engine.busybox).strip()
    assert (run.code, run.record["targets"][1]["identity"]["image"]) == (1, image)
    assert engine.remains() == []


def test_running_out_of_memory_fails_by_that_name(sandboxed, engine):
    sandboxed.set("targets.sandbox", image=engine.busybox, memory_mib=32)
    sandboxed.wrap("decoder", "tail /dev/zero")
    run = sandboxed.ctrun(*JBM, env=engine.environment)
    assert run.code == 1
    assert "ran out of memory, and was killed at the limit of 32 MiB" in run.stdout


def test_no_engine(sandboxed, tmp_path):
    run = sandboxed.ctrun(*JBM, env={**os.environ, "DOCKER_HOST": f"unix://{tmp_path}/none"})
    assert (run.code, run.verdicts) == (3, {"error"})
    assert "cannot reach the Docker engine" in run.stderr
    sandboxed.ctrun(*JBM, env={**os.environ, "DOCKER_HOST": "ftp://"}).refused("DOCKER_HOST")


def test_no_permission(sandboxed, tmp_path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "s"))
        (tmp_path / "s").chmod(0)
        powerless = [] if os.geteuid() else [require("setpriv"), "--bounding-set=-dac_override"]
        done = subprocess.run(
            [*powerless, CTRUN, *JBM],
            cwd=sandboxed.folder,
            env={**os.environ, "DOCKER_HOST": f"unix://{tmp_path}/s"},
            capture_output=True,
            text=True,
        )
    Run(done.returncode, done.stdout, done.stderr, tmp_path).refused("no permission", "group")


def test_a_wrong_image_or_network(sandboxed, engine):
    def refused(*phrases, **table):
        sandboxed.set("targets.sandbox", **table)
        sandboxed.ctrun(*JBM, env=engine.environment).refused(*phrases)

    refused("cannot pull it", "targets.sandbox.image", image=f"127.0.0.1:{free_port()}/absent")
    refused("Capital", image="lab/Capital")
    refused("has no shell", image=engine.derive("empty", "FROM scratch\nLABEL empty=yes"))
    refused("targets.sandbox.network", image=engine.busybox, network="absent")
    refused("targets.sandbox.image is missing", image=None)
    assert engine.remains() == []


def test_nothing_outlives_a_killed_run(sandboxed, engine):
    sandboxed.set("targets.sandbox", image=engine.busybox)
    process = stall(sandboxed, engine)
    assert engine.containers()
    process.kill()
    sandboxed.finish(process)
    eventually(lambda: not engine.remains(), 10)


def test_a_run_clears_what_dead_runs_left_and_nothing_else(sandboxed, engine):
    def leave(label):
        options = ["-d", "-v", "/data", "--network=none", "--label", label]
        return engine.docker("run", *options, engine.busybox, "sleep", "999")[:12]

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as mortal:
        leave(f"{OWNER_LABEL}={owner(mortal.pid)}")
    kept = [leave(f"{OWNER_LABEL}={owner()}"), leave(f"{OWNER_LABEL}=elsewhere 1 1"), leave("a=b")]
    engine.docker("kill", leave(f"{OWNER_LABEL}=elsewhere 2 2"))
    try:
        assert sandboxed.ctrun(*JBM, env=engine.environment).code == 0
        assert (sorted(engine.containers()), len(engine.remains())) == (sorted(kept), 6)
    finally:
        engine.docker("rm", "-fv", *engine.containers())


@pytest.fixture
def own_engine():
    engines = []
    yield lambda *options: engines.append(Engine(*options)) or engines[-1]
    for engine in engines:
        engine.remove()


@pytest.mark.parametrize("death", ["terminate", "kill"])
def test_an_engine_that_dies_is_the_labs_fault(sandboxed, own_engine, death):
    engine = own_engine()
    sandboxed.set("targets.sandbox", image=engine.busybox)
    process = stall(sandboxed, engine)
    getattr(engine.process, death)()
    engine.process.wait()
    run = sandboxed.finish(process)
    engine.start()
    assert (run.code, run.verdicts) == (3, {"bit-exact", "error"})
    assert "Docker engine" in run.stdout
    assert sandboxed.ctrun(*DECODE, "--resume", env=engine.environment).code == 0
    assert engine.remains() == []


def test_a_remote_engine_over_tls(sandboxed, own_engine, tmp_path):
    certificate, key, port = tmp_path / "cert.pem", tmp_path / "key.pem", free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -addext subjectAltName=IP:127.0.0.1"
    command = [require("openssl"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    shutil.copy(certificate, tmp_path / "ca.pem")
    tls = [f"--tlscacert={certificate}", f"--tlscert={certificate}", f"--tlskey={key}"]
    engine = own_engine("-H", f"tcp://127.0.0.1:{port}", "--tlsverify", *tls)
    sandboxed.set("targets.sandbox", image=engine.busybox)
    remote = {
        "DOCKER_HOST": f"tcp://127.0.0.1:{port}",
        "DOCKER_TLS_VERIFY": "1",
        "DOCKER_CERT_PATH": str(tmp_path),
    }
    run = sandboxed.ctrun(*DECODE, env={**os.environ, **remote})
    assert (run.code, engine.remains()) == (0, [])

    folder = str(tmp_path / "docker")
    endpoint = f"host={remote['DOCKER_HOST']},ca={certificate},cert={certificate},key={key}"
    engine.docker("--config", folder, "context", "create", "lab", "--docker", endpoint)
    context = {"DOCKER_HOST": "", "DOCKER_CONFIG": folder, "DOCKER_CONTEXT": "lab"}
    assert sandboxed.ctrun(*JBM, env={**os.environ, **context}).code == 0


def test_a_remote_engine_behind_a_jump_host(sandboxed, engine, tmp_path):
    sandboxed.set("targets.sandbox", image=engine.busybox)
    server = start_openssh(tmp_path)
    (tmp_path / "config").write_text(
        "Host Engine\n ProxyJump gate\nHost Stranger\n User nobody\n"
        f"Host *\n HostName 127.0.0.1\n Port {server.port}\n IdentityFile {server.key}\n"
        f" UserKnownHostsFile {server.known_hosts}\n IdentitiesOnly yes\n IdentityAgent none\n"
    )
    write_script(tmp_path / "ssh", f'exec {require("ssh")} -F {tmp_path}/config "$@"')

    def run_on(host):
        address = f"ssh://{host}{engine.host.removeprefix('unix://')}"
        remote = {"DOCKER_HOST": address, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
        return sandboxed.ctrun(*DECODE, env={**os.environ, **remote})

    try:
        run = run_on("Engine")
        run_on("Stranger").refused("Permission denied", "ssh -T -- Stranger")
    finally:
        server.stop()
    assert (run.code, engine.remains()) == (0, [])
    down = run_on("Engine")  # only a jump gives the second message
    assert (down.code, "Connection refused" in down.stderr) == (3, True)
    assert "UNKNOWN port 65535" in down.stderr


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"DOCKER_CONTEXT": "second"},
        {"DOCKER_CONTEXT": "default"},
        {"DOCKER_CONTEXT": "", "DOCKER_HOST": ""},
        {"DOCKER_HOST": "unix:///named"},
    ],
)
def test_the_engine_is_the_one_that_docker_would_choose(tmp_path, monkeypatch, variables):
    """Neither side connects."""

    def docker(*words):
        return subprocess.check_output([require("docker"), "context", *words], text=True).strip()

    for name in [name for name in os.environ if name.startswith("DOCKER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    for name in ("first", "second"):
        docker("create", name, "--docker", f"host=unix:///{name}")
    docker("use", "first")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert find_endpoint().host == docker("inspect", "-f", "{{.Endpoints.docker.Host}}")
    monkeypatch.setenv("DOCKER_CONTEXT", "misspelt")
    if variables.get("DOCKER_HOST"):
        assert find_endpoint().host == "unix:///named"
    else:
        with pytest.raises(SetupError, match="no Docker context misspelt"):
            find_endpoint()
