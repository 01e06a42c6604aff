"""The kind `adb`, through the real adb and the real adbd."""

import json
import os
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from ctrun.targets.contract.bench import Bench, eventually, job
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.kinds.adb.devices import why_unusable
from tests.lab.android import AdbServer, packet
from tests.lab.tools import free_port


@pytest.fixture
def bench(phone, bench_on):
    return bench_on("adb")


@pytest.fixture
def no_phone(tmp_path, monkeypatch):
    """A bench whose adb server has no device."""
    with closing(AdbServer(tmp_path / "adb")) as server:
        server.use(monkeypatch.setenv)
        yield Bench({"kind": "adb", "reconnect": 0}, None, tmp_path, None)


def test_a_run_finds_the_only_device_and_leaves_nothing_there(project, board, phone, arm_build):
    phone.server.adb("connect", phone.serial)
    board.sh("hostname localhost")
    before = phone.sh("ls /data/local/tmp")
    project.set("targets.phone", kind="adb", decoder=str(arm_build / "demo_dec"))
    run = project.ctrun("--target", "phone", "evs", "--test", "dec", "-k", "*demo16_6400*")
    assert (run.code, run.verdicts <= {"bit-exact", "pass"}) == (0, True)
    assert f'"hostname": "{phone.serial}"' in json.dumps(run.target)
    assert "/data/local/tmp/ctrun-" in (run.folder / "logs/phone.log").read_text()
    assert phone.sh("ls /data/local/tmp") == before


def test_a_limit_may_pass_the_32_bits_of_androids_shell(bench):
    facts = 'id -u; echo "$KSH_VERSION"; readlink "$(command -v head)"; ls -d /tmp /usr 2>/dev/null'
    said = bench.open(f"({facts}) >out", file_limit_mib=4096).run(job()).outputs["out"].split()
    assert (said[0], said[1], said[-1]) == (b"2000", b"@(#)MIRBSD", b"toybox")


def test_a_run_stays_with_its_device_and_several_are_named(
    bench, board, phone, link_to, monkeypatch
):
    phone.server.adb("connect", phone.serial)
    target = bench.open("echo >out", serial=None, reconnect=0)
    other = f"127.0.0.1:{link_to(board.adb_port).port}"
    phone.server.adb("connect", other)
    with pytest.raises(SetupError, match=rf"(?s)several devices.*{other}.*targets\.bench\.serial"):
        bench.open("true", serial=None)
    monkeypatch.setenv("ANDROID_SERIAL", "R5CT")
    with pytest.raises(LabFault, match=f"does not see the device R5CT. It sees .*{other}"):
        bench.open("true", serial=None)
    phone.link.down = True
    phone.link.cut()
    with pytest.raises(LabFault, match=f"device {phone.serial}"):
        target.run(job())


def test_a_link_that_went_silent_is_renewed(bench, phone):
    target = bench.open("echo >out", link_timeout=5, slots=1)
    phone.link.silence()
    outcome = target.run(job(size=1))
    assert (outcome.outputs, len(outcome.lab_faults)) == ({"out": b"\n"}, 1)


def test_a_power_cut_is_waited_out_over_every_link(bench, bench_on, board):
    """All at once, since a boot takes long."""
    benches = [bench, bench_on("board"), bench_on("board")]
    benches[1].table = board.settings(reconnect=120)
    benches[2].table = board.command_settings(reconnect=120)
    board.sh("touch /dev/first-boot")
    targets = [
        each.open(f"[ ! -e /dev/first-boot ] || {each.nap}; echo fine >out", lock=False)
        for each in benches
    ]
    with ThreadPoolExecutor() as pool:
        running = [pool.submit(target.run, job(size=5, deadline=300)) for target in targets]
        eventually(lambda: all(each.napping() for each in benches))
        board.stop()
        board.start()
    for outcome in (each.result() for each in running):
        assert (outcome.outputs, len(outcome.lab_faults)) == ({"out": b"fine\n"}, 1)


def test_a_device_without_the_shell_protocol_is_named(bench, phone):
    phone.link.tamper = lambda data, _: data.replace(b"shell_v2", b"shell_2v")
    with pytest.raises(SetupError, match=r"(?s)lacks adb's feature shell_v2.*Android 7"):
        bench.open("true")


def ask_for_authorisation(listener):
    """As a locked phone does. Debian's adbd asks only when it is on Android."""
    with suppress(OSError), listener.accept()[0] as link, link.makefile("rb") as heard:
        while header := heard.read(24):
            _, sort, _, size, _, _ = struct.unpack("<6I", header)
            heard.read(size)
            if (header[:4], sort) != (b"AUTH", 3):  # the public key, which the user must accept
                link.sendall(packet(b"AUTH", 1, 0, os.urandom(20)))


def test_an_unauthorised_device_is_named(no_phone):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=ask_for_authorisation, args=[listener], daemon=True).start()
        serial = f"127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(SetupError, match=f"{serial} is unauthorized.\nUnlock it"):
            no_phone.open("true", serial=serial)


def test_a_missing_device_or_adb_is_named(no_phone, monkeypatch):
    with pytest.raises(LabFault, match="adb sees no device"):
        no_phone.open("true")
    with pytest.raises(LabFault, match=r"cannot reach the device 127\.0\.0\.1:.*refused"):
        no_phone.open("true", serial=f"127.0.0.1:{free_port()}")
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(SetupError, match=r"(?s)cannot start adb.*platform tools"):
        no_phone.open("true")


@pytest.mark.parametrize(
    ("state", "exit_code", "words"),
    [
        ("offline", 3, "R5CT is offline"),
        ("recovery", 3, "in the state recovery"),
        ("no permissions (missing udev rules? user is in the plugdev group)", 2, "udev rules"),
    ],
)
def test_each_state_of_a_usb_device_is_explained(state, exit_code, words):
    error = why_unusable("R5CT", {"R5CT": state})
    assert (error.exit_code, words in str(error)) == (exit_code, True)
