"""The sandbox against an IUT that misbehaves."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import docker
import pytest

from ctrun.targets.errors import SetupError
from ctrun.targets.job import Job
from tests.lab.tools import eventually, require

MISBEHAVING = r"""
#include <stdlib.h>
#include <string.h>
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
    if (!strcmp(argv[1], "eat"))
        for (;;) memset(malloc(1 << 20), 1, 1 << 20);
    if (!strcmp(argv[1], "fork"))
        for (;;) if (fork() == 0) setsid();
    if (!strcmp(argv[1], "fork-and-leave")) {
        if (fork()) return sleep(1);
        for (;;) if (fork() == 0) setsid();
    }
    if (argc > 2) sleep(2);
    return fputs("fine", fopen("out", "w")) < 0;
}
"""


def job(*arguments, deadline=60):
    return Job("iut", arguments, {}, {"out": 4}, deadline)


@pytest.fixture(params=["busybox", "debian"])
def bench(request, engine, bench_on):
    return bench_on(request.param)


@pytest.fixture(scope="module")
def misbehaving(tmp_path_factory):
    program = tmp_path_factory.mktemp("misbehaving") / "iut"
    command = [require("cc"), "-static", "-fno-builtin", "-xc", "-", "-o", program]
    subprocess.run(command, input=MISBEHAVING, text=True, check=True)
    return program


def test_it_is_locked_down_by_default(bench, engine):
    target = bench.open(
        "{ id -u; grep -E 'CapBnd|NoNewPrivs' /proc/self/status; ls /sys/class/net; "
        "awk '$2 == \"/\" { print substr($4, 1, 2) }' /proc/mounts; } >out"
    )
    seen = target.run(job()).outputs["out"].decode().split()
    assert seen == ["65534", "CapBnd:", "0" * 16, "NoNewPrivs:", "1", "lo", "ro"]
    (container,) = json.loads(engine.docker("inspect", *engine.containers()))
    assert container["Mounts"] == []
    assert container["LogPath"] == ""


def test_one_container_serves_many_cases(bench):
    target = bench.open('echo scratch >"$TMPDIR/x"; uname -n >out')
    assert len({target.run(job()).outputs["out"] for _ in range(20)}) == 1


@pytest.mark.parametrize("place", ["/etc", "/bin", "/", "/dev", "/proc/sys/kernel"])
def test_the_root_cannot_be_written(bench, place):
    assert bench.open(f"touch {place}/hostname").run(job()).exit_status.code == 1


@pytest.mark.parametrize(
    "mischief",
    [
        "echo >/tmp/left",
        "echo >/dev/shm/.left",
        "echo >../left",
        'rm -f "$0"',
        'sleep 1; chmod +w "$0"; echo "exit 9" >"$0"',
        "rm -rf ../../*",
        "chmod 0 ..",
        "chmod 500 /tmp",
        "kill -TERM 1; kill -9 1",
        "for n in $(seq 99); do head -c 1000000 /dev/zero >/tmp/$n; done",
    ],
)
def test_what_a_case_does_outside_its_folder_never_reaches_the_next(bench, mischief):
    look = "ls -d /tmp/left /tmp/1 /dev/shm/.left ../left >out 2>/dev/null; test -w /tmp"
    target = bench.open(f'[ -z "$1" ] || {{ {mischief}; exit 0; }}\n{look}', memory_mib=64)
    first, second = target.run(job("misbehave")), target.run(job())
    assert (first.outputs, first.lab_faults) == ({}, [])
    assert (second.exit_status.code, second.outputs, second.lab_faults) == (0, {"out": b""}, [])


@pytest.mark.parametrize(
    ("mischief", "named"),
    [("eat", "out of memory"), ("fork", "processes"), ("fork-and-leave", "processes")],
)
def test_a_limit_is_named_and_costs_no_other_case(bench, misbehaving, mischief, named):
    target = bench.open(misbehaving, memory_mib=64, processes=32, slots=2, link_timeout=10)
    with ThreadPoolExecutor() as pool:
        neighbour = pool.submit(target.run, job("behave", "slowly"))
        outcome = target.run(job(mischief, deadline=2))
    assert (named in outcome.exit_status.limit_hit, outcome.lab_faults) == (True, [])
    for other in (neighbour.result(), target.run(job("behave"))):
        assert (other.outputs, other.exit_status.limit_hit) == ({"out": b"fine"}, None)


def test_a_plain_sigkill_is_not_called_out_of_memory(bench):
    exit_status = bench.open("kill -9 $$").run(job()).exit_status
    assert (exit_status.code, exit_status.limit_hit) == (137, None)


def test_a_process_that_hides_does_not_survive_its_case(bench):
    target = bench.open(f"env -i setsid {bench.nap} & sleep 0.2")
    assert target.run(job()).exit_status.code == 0
    assert not bench.napping()


def test_an_images_volume_is_no_way_out(bench, engine):
    image = engine.derive("volume", f"FROM {engine.busybox}\nRUN mkdir -m 777 /data\nVOLUME /data")
    target = bench.open("touch /data/x", image=image)
    assert target.run(job()).exit_status.code == 1
    target.close()
    eventually(lambda: not engine.remains(), 5)


def test_an_image_whose_folders_only_root_may_write(engine, bench_on):
    image = engine.derive("mode-755", f"FROM {engine.busybox}\nRUN mkdir -p -m 755 /tmp /opt")
    for table in ({}, {"workdir": "/opt"}):
        target = bench_on("busybox").open("touch /tmp/x && rm /tmp/x", image=image, **table)
        assert target.run(job()).exit_status.code == 0


@pytest.mark.parametrize(
    ("dropped", "named"), [(["Memory", "MemorySwap"], "memory"), (["PidsLimit"], "processes")]
)
def test_a_limit_that_the_engine_drops_is_noticed(engine, bench_on, monkeypatch, dropped, named):
    def create(api, config, *rest):
        for key in dropped:
            del config["HostConfig"][key]
        return original(api, config, *rest)

    original = docker.APIClient.create_container_from_config
    monkeypatch.setattr(docker.APIClient, "create_container_from_config", create)
    with pytest.raises(SetupError, match=f"the limit on {named} is"):
        bench_on("busybox").open("true")
    monkeypatch.setenv("CTRUN_TRUST_DOCKER_LIMITS", "1")
    assert bench_on("busybox").open("true").run(job()).exit_status.code == 0


@pytest.mark.parametrize("compiler", ["aarch64-linux-gnu-gcc", "i686-linux-gnu-gcc"])
def test_another_architecture_runs_without_binfmt(bench, tmp_path, compiler):
    require("qemu-aarch64-static")
    for name, options in (("static", ["-static"]), ("dynamic", [])):
        command = [require(compiler), *options, "-xc", "-", "-o", tmp_path / name]
        subprocess.run(command, input=MISBEHAVING, text=True, check=True)
    assert bench.open(tmp_path / "static").run(job("behave")).outputs == {"out": b"fine"}
    with pytest.raises(SetupError, match="Link it statically"):
        bench.open(tmp_path / "dynamic")
