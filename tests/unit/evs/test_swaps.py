"""Which files of an EVS call a big-endian program gets swapped, and how."""

import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctrun.runner.config.config import Config
from ctrun.runner.suites.evs.package.bitstream import as_packet, swap_packets
from ctrun.runner.suites.evs.package.swaps import swaps_of
from ctrun.targets.byte_order import swap_16, swap_32
from ctrun.targets.errors import SetupError

POOL = 'kind="pool"\nboards=["a","b"]'


@pytest.mark.parametrize(
    ("call", "swaps"),
    [
        ("encoder -dtx 8 13200 16 in out", {"in": swap_16, "out": swap_16}),
        (
            "encoder -rf rf.cfg -max_band bands ./13.bin 32 ./1in out",
            {"13.bin": swap_32, "1in": swap_16, "out": swap_16},
        ),
        ("encoder -MIME rates 16 in out", {"rates": swap_32, "in": swap_16}),
        ("decoder 16 in out", {"in": swap_16, "out": swap_16}),
        ("decoder -mime 16 in out", {"out": swap_16}),
        (
            "decoder -Tracefile t -fec_cfg_file f -VOIP 16 in out",
            {"in": swap_packets, "out": swap_16},
        ),
        ("decoder -mime -VOIP 16 in out", {"in": swap_packets, "out": swap_16}),
    ],
)
def test_only_files_of_words_are_swapped(call, swaps):
    role, *arguments = call.split()
    assert swaps_of(role, arguments) == swaps


def test_a_word_that_is_cut_short_stays():
    assert (swap_16(b"abcde"), swap_32(b"abcdefg"), swap_16(b"")) == (b"badce", b"dcbaefg", b"")


def test_packets_become_what_a_big_endian_machine_reads():
    frames = [(0x6B21, 3, 0x7F, 0x81, 0x7F), (0x6B21, 0), (0x6B20, 1, 0x81)]
    packets = big = b""
    for index, words in enumerate(frames, 0x10203):
        packets += as_packet(struct.pack(f"<{len(words)}H", *words), index, 0x0405, 0x060708)
        header = 12 + len(words), 0x060708, 22, 0x0405, 20 * index, 1
        big += struct.pack(f">IIhHII{len(words)}H", *header, *words)
    assert swap_packets(packets) == big
    assert swap_packets(rtpdump := b"#!rtpplay1.0 127.0.0.1/5000\n" + packets) == rtpdump
    for size in (4, 8, 10, 14, 22, 26, 38):  # EVS reads up to the cut
        assert swap_packets(packets[:size]) == big[:size]


@settings(max_examples=30)
@given(st.binary(max_size=99))
def test_no_damage_is_lost_by_swapping(content):
    assert swap_16(swap_16(content)) == swap_32(swap_32(content)) == content
    assert len(swap_packets(content)) == len(content)


def test_a_pool_has_its_boards_order_and_only_big_changes_the_keys(tmp_path):
    def pool(one="", two="", own=""):
        tables = {"a": one, "b": two, "p": own}
        kinds = {"a": 'kind="ssh"\nhost="a"', "b": 'kind="ssh"\nhost="b"'}
        (path := tmp_path / "ctrun.toml").write_text(
            "".join(
                f"[targets.{name}]\n{kinds.get(name, POOL)}\n{order and f'byte_order={order!r}'}\n"
                for name, order in tables.items()
            )
        )
        return Config(path).target("p")

    assert pool("little").affecting_results() == pool().affecting_results()
    assert "byte_order" not in repr(pool().affecting_results())
    for big in (pool("big", "BIG"), pool("little", own="big")):
        assert {each.byte_order for each in (big, *big.members.values())} == {"big"}
        assert big.affecting_results() != pool().affecting_results()
    with pytest.raises(SetupError, match="differ in byte order"):
        pool("big")
    with pytest.raises(SetupError, match=r"(?s)byte_order.*'little' or 'big'"):
        pool("middle")
