"""Both sides of the agent's protocol against each other, and against garbage."""

import hashlib
import os
import random
import struct
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctrun.targets.kinds.serial.agent.frames import FrameReader, WireFrame
from ctrun.targets.kinds.serial.agent.packing import pack, unpack
from tests.faults.line import DAMAGE, Faults
from tests.lab.programs import AGENT, CORTEX_M4F, compile_c
from tests.lab.tools import require
from tests.signals import g192

SOURCES = sorted(AGENT.glob("*.c"))
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror"]


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-DCTRUN_BUFFER=256"]
    harness = [Path(__file__).with_name("harness.c"), f"-I{AGENT}", *SOURCES]
    program = compile_c("gcc", tmp_path_factory.mktemp("agent") / "agent", *checks, *harness)

    def run(stream, *arguments):
        environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
        done = subprocess.run(
            [program, *arguments], input=stream, capture_output=True, env=environment
        )
        assert (done.returncode, done.stderr.decode()) == (0, "")
        return FrameReader().feed(done.stdout)

    return run


def mirrored(agent, kind, payloads):
    stream = b"".join(WireFrame(kind, 1, payload=payload).encode() for payload in payloads)
    return [frame.payload for frame in agent(stream, "mirror")]


def awkward(dice, size):
    return bytes(dice.choices(b"\x7e\x7d\x5e\x5d\0\x7f\x81\x21\x6b\xff", k=size))


def files(count):
    """G.192, whole and broken, among other things."""
    dice = random.Random(0)
    for _ in range(count):
        parts = [g192(2, dice.randrange(300), dice.random()), awkward(dice, dice.randrange(40))]
        parts += [parts[0][dice.randrange(9) : -dice.randrange(9)], b"\x21\x6b\xff\xff"]
        yield b"".join(dice.choices(parts, k=dice.randrange(1, 4)))[:3000]


def test_it_is_strict_c99_with_no_library_and_under_8_kib(tmp_path):
    linked = compile_c(
        "arm-none-eabi-gcc", tmp_path / "agent.o", *STRICT, *CORTEX_M4F, "-nostdlib", "-r", *SOURCES
    )
    sizes = subprocess.check_output([require("arm-none-eabi-size"), linked]).split()
    needs = subprocess.check_output(["arm-none-eabi-nm", "-uj", linked], text=True).split()
    assert int(sizes[6]) + int(sizes[7]) < 8192
    assert set(needs) - {"memcpy", "memset"} == {"ctrun_uart_get", "ctrun_uart_put"}


def test_the_framing_is_as_documented():
    encoded = WireFrame(b"A", 0x01020304, 0x7E, 5, b"\x7d!").encode()
    assert encoded.hex(" ") == "7e 41 04 03 02 01 7d 5e 00 05 7d 5d 21 2b 1b 83 8b 7e"


@pytest.mark.parametrize("every", [30, 300, 3000])
def test_neither_parser_accepts_a_damaged_frame_or_misses_a_whole_one(agent, every):
    dice, faults = random.Random(every), Faults(every, every, dict.fromkeys(DAMAGE, 1))
    sizes = [0, 1, 9, 40, 300, 2999, 3000]
    sent = [
        WireFrame(b"E", dice.getrandbits(32), n, n % 256, awkward(dice, dice.choice(sizes)))
        for n in range(1500)
    ]
    received = [faults(frame.encode(), "up") for frame in sent]
    whole = {frame for frame, got in zip(sent, received, strict=True) if got == frame.encode()}
    stream, reader = b"".join(received), FrameReader()
    by_host = [f for at in range(0, len(stream), 777) for f in reader.feed(stream[at : at + 777])]
    for accepted in (set(by_host) - {None}, set(agent(stream, "mirror"))):
        assert whole <= accepted <= set(sent)
    assert 0 < len(whole) < len(sent)


def test_a_frame_too_long_for_its_buffer_is_dropped(agent):
    assert mirrored(agent, b"E", [bytes(3001), bytes(70000), b"fits"]) == [b"fits"]


def test_the_hash_is_sha256(agent):
    messages = [random.Random(size).randbytes(size) for size in [*range(130), 3000]]
    assert mirrored(agent, b"S", messages) == [hashlib.sha256(m).digest() for m in messages]


def test_packing_loses_nothing_either_way(agent):
    contents, dice = list(files(400)), random.Random(1)
    assert [unpack(packed) for packed in mirrored(agent, b"K", contents)] == contents
    places = [(c, dice.randrange(len(c)), dice.choice([3, 32, 3000])) for c in contents if c]
    packings = [pack(*place) for place in places]
    unpacked = mirrored(agent, b"U", packings)
    for (content, start, budget), packed, got in zip(places, packings, unpacked, strict=True):
        assert (len(packed) <= budget, len(got) > 0) == (True, True)
        assert content[start:].startswith(got)


def test_g192_shrinks_sixteen_times_less_its_headers():
    stream = b"".join(struct.pack("<490H", 0x6B21, 488, *[0x81, 0x7F] * 244) for _ in range(50))
    assert len(pack(stream, 0, 4096)) == 50 * (2 + 488 // 8)


@given(st.binary(max_size=300))
def test_the_host_bounds_what_garbage_unpacks_to(garbage):
    assert len(unpack(garbage)) <= 16 * len(garbage)


def test_the_agent_survives_a_host_that_talks_nonsense(agent):
    dice, reached = random.Random(2), set()
    assert len(mirrored(agent, b"U", [awkward(dice, n % 50) for n in range(2000)])) == 2000
    for _ in range(60):
        frames = [WireFrame(b"H", 7)]
        for sequence in range(80):
            wanted = struct.pack(
                "<HHBB", *dice.choices([0, 1, 9, 255, 256, 600], k=2), *dice.randbytes(2)
            )
            answers = [
                dice.randbytes(4),
                dice.randbytes(4),
                pack(next(files(1)), dice.randrange(9), 256),
            ]
            answers += [awkward(dice, dice.randrange(300)), b"\0" * 1100]
            frames.append(WireFrame(dice.choice([b"F", b"F", b"P", b"?"]), 7, sequence, 0, wanted))
            frames += [
                WireFrame(b"A", 7, sequence, 0, answer) for answer in dice.sample(answers, 5)
            ]
        reached |= {frame.kind for frame in agent(b"".join(map(WireFrame.encode, frames)))}
    assert reached == {b"i", b"h", b"o", b"r", b"w", b"f", b"x"}
