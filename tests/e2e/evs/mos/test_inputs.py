"""Conditions, the database, and what is done to an item and its bitstream."""

import struct
import zipfile
from collections import Counter
from contextlib import ExitStack

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from ctrun.metrics.conversion import to_signal
from ctrun.metrics.speech_level import active_speech_level, rms_level
from ctrun.runner.suites.evs.config.mos_settings import MosSettings
from ctrun.runner.suites.evs.mos.inputs import network
from ctrun.runner.suites.evs.mos.inputs.conditions import read_conditions
from ctrun.runner.suites.evs.mos.inputs.database import Database
from ctrun.runner.suites.evs.mos.inputs.own_list import own_conditions
from ctrun.runner.suites.evs.mos.inputs.recipes import recipe_for
from ctrun.runner.suites.evs.mos.inputs.recordings import samples_of
from ctrun.runner.suites.evs.mos.inputs.source_table import SOURCES
from ctrun.runner.suites.evs.mos.packing import pack, unpack
from ctrun.runner.suites.evs.package.modes import BANDWIDTHS
from ctrun.runner.vectors.cases.g192 import g192_frames
from ctrun.targets.errors import SetupError
from tests.project import Project

CLEAN = (
    "name,bandwidth,rate,dtx,channel_aware,level,noise,snr,erasures\n"
    "a,WB,13200,on,HI 3,-26,car,12.5,3\nb,SWB,9600-24400,off,,,,,\n"
)


def conditions(folder, text):
    (folder / "list.csv").write_text(text, newline="")
    return read_conditions(folder / "list.csv")


def database(**settings):
    vectors = settings.pop("vectors", None)
    settings = MosSettings(fixed_encoder="x", fixed_decoder="x", **settings)
    return Database(settings, vectors, ExitStack())


def tone(seconds=1, rate=48000, level=0.1):
    return level * np.sin(2 * np.pi * 500 * np.arange(int(seconds * rate)) / rate)


def stream(*sizes):
    return b"".join(struct.pack("<HH", 0x6B21, n) + b"\x81\0" * n for n in sizes)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        "sep=;\nMy list;;\n" + CLEAN.replace(",", ";").replace("12.5", "12,5") + ";;;;\n",
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("channel_aware", "Channel Aware").replace("WB", "wb"),
        CLEAN.replace("13200", '"13,200"').replace(",on,", ",TRUE,").replace(",3\n", ",3%\n"),
        CLEAN.replace("13200", "13200.00")
        .replace("12.5", "1.25E+01")
        .replace("9600-24400", "9.6 - 24.4"),
        CLEAN.replace("-26", "\N{MINUS SIGN}26 dBov").replace("erasures", "erasures (%),Remark"),
    ],
)
def test_a_list_as_spreadsheets_save_it(tmp_path, text):
    a, b = conditions(tmp_path, CLEAN)
    assert (a.rates, a.channel_aware, a.snr, a.erasures) == ((13200,), ("HI", "3"), 12.5, 3)
    assert (b.rates, b.level, b.material) == ((9600, 13200, 16400, 24400), None, "speech")
    assert conditions(tmp_path, text) == [a, b]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("erasures", "erasure", "unknown column erasure. Did you mean erasures?"),
        ("rate", "speed", "no line names the columns name, bandwidth, rate"),
        ("\nb,", "\nA,", "line 3: name is 'A'. An earlier condition"),
        ("SWB", "FB", "line 3: rate is '9600-24400'. FB has 16400"),
        ("13200,on,HI 3", "5900,off,", "5900 bit/s only with DTX"),
        ("13200", "9600", "Only WB and SWB have it"),
        ("-26", "26", "level is '26'. Use a number from -60 to 0"),
        ("12.5", "", "noise and snr go together"),
        ("12.5", "12,5", "line 2: '3' stands in a column with no name"),
        ("HI 3", '"HI 3', "unexpected end of data"),
        (",on,", ",maybe,", "Use on or off"),
    ],
)
def test_a_wrong_list(tmp_path, old, new, problem):
    with pytest.raises(SetupError, match=r"list\.csv") as refusal:
        conditions(tmp_path, CLEAN.replace(old, new))
    assert problem in str(refusal.value)


def test_the_own_list_has_every_factor_and_survives_its_csv(tmp_path):
    assert Project(tmp_path).ctrun("conditions", "own.csv").code == 0
    own = read_conditions(tmp_path / "own.csv")
    assert own == own_conditions()
    for bandwidth in BANDWIDTHS.values():
        some = [condition for condition in own if condition.bandwidth is bandwidth]
        assert {c.rates for c in some if len(c.rates) == 1} == {(r,) for r in bandwidth.bit_rates}
        assert any(len(c.rates) > 1 for c in some)
        assert any(c.channel_aware for c in some) == bandwidth.channel_aware
        assert {c.dtx for c in some} == {True, False}
        assert {c.level for c in some} == {-16, -26, -36}
        assert {c.noise for c in some} == {None, "car", "street", "office"}
        assert {c.material for c in some} == {"speech", "music"}
        assert {c.erasures for c in some} == {0, 3, 6}
        assert any(c.delays for c in some)


def test_the_table_of_b32():
    names = {item: source.paths[0] for table in SOURCES.values() for item, source in table.items()}
    assert [len(table) for table in SOURCES.values()] == [30, 30]
    assert names["an1f1s4"] == "Dutch_FB_clause_B.3.2/female 2.wav"
    assert names["an1f3s5"] == "P501_C_japanese_f1_FB_48k.wav"
    assert names["an1m2s1"] == "P501_C_english_m2_FB_48k.wav"
    assert (names["an1a4s5"], names["an1a6s5"]) == ("hihat.wav", "m_vo_x_1_org.wav")
    assert [name for name, n in Counter(names.values()).items() if n == 2] == ["m_po_x_3_org.wav"]


def test_the_database_is_built_from_folders_zips_and_the_package(tmp_path):
    for folder in ("dutch_fb_clause_b.3.2", "Polish_FB", "vectors/input"):
        (tmp_path / "p501" / folder).mkdir(parents=True)
    soundfile.write(tmp_path / "p501/dutch_fb_clause_b.3.2/Female 1.WAV", tone(), 48000)
    soundfile.write(tmp_path / "p501/Polish_FB/male 1.wav", tone(), 48000)
    ramp = (np.arange(2057040) % 30000).astype("<i2")
    ramp.tofile(tmp_path / "p501/vectors/input/stv48c.INP")
    (tmp_path / "p501/vectors").rename(tmp_path / "vectors")
    soundfile.write(tmp_path / "two.wav", np.c_[tone(), tone(level=0.5)], 48000)
    with zipfile.ZipFile(tmp_path / "26274.zip", "w") as archive:
        archive.write(tmp_path / "two.wav", "deep/m_ot_x_b_org.wav")
    sources = [tmp_path / "p501", tmp_path / "26274.zip"]
    found = database(sources=sources, vectors=tmp_path / "vectors")
    speech, music = (found.material(name, tmp_path) for name in ("speech", "Music"))
    assert ([item.name for item in speech.items], len(speech.missing)) == (["an1f1s3"], 29)
    items = {item.name: samples_of(item)[0] for item in music.items}
    assert list(items) == ["an1a1s1", "an1a1s2", "an1a1s3", "an1a1s4", "an1a4s4"]
    assert np.array_equal(items["an1a1s2"], to_signal(ramp[1260000:1404288]))
    assert items["an1a4s4"].max() == pytest.approx(0.1, abs=1e-3)
    assert "hihat.wav of TS 26.406" in music.missing

    soundfile.write(tmp_path / "p501/m_ot_x_b.org.wav", tone(level=0.2), 48000)
    with pytest.raises(SetupError, match="differ, and each could be an1a4s4"):
        database(sources=sources).material("music", tmp_path)


@pytest.mark.parametrize(
    ("name", "spoil", "problem"),
    [
        ("a.wav", lambda content: content[:-9000], "cut short"),
        ("a.wav", lambda content: b"text", "cannot be read"),
        ("a.wav", lambda content: content[:44] + bytes(len(content) - 44), "silent"),
        ("a.pcm", lambda content: content, "Convert it to WAV"),
    ],
)
def test_audio_that_cannot_be_used(tmp_path, name, spoil, problem):
    soundfile.write(tmp_path / "a.wav", tone(2), 48000)
    (tmp_path / name).write_bytes(spoil((tmp_path / "a.wav").read_bytes()))
    with pytest.raises(SetupError, match=f"(?s){name}: .*{problem}"):
        database(speech=tmp_path).material("speech", tmp_path)


def test_p56_leaves_out_the_pauses():
    burst = tone(2, 16000)
    assert active_speech_level(burst, 16000) == pytest.approx(-23.01, abs=0.1)
    # Each burst counts for its 2 s, the hangover's 0.2 s and the envelope's fall.
    paused = np.tile(np.pad(burst, (0, 64000)), 3)
    assert active_speech_level(paused, 16000) == pytest.approx(-23.01 - 0.56, abs=0.05)
    assert active_speech_level(np.zeros(16000), 16000) is None


def test_an_item_gets_its_level_noise_and_rate(tmp_path):
    (tmp_path / "talk").mkdir()
    soundfile.write(tmp_path / "talk/a.wav", np.pad(tone(2), (0, 96000)), 48000)
    soundfile.write(tmp_path / "car.wav", np.random.RandomState(0).normal(0, 0.1, 44100), 44100)
    text = "name,bandwidth,rate,material,level,noise,snr\na,WB,9600,talk,-36\n"
    found = database(noise={"Car": tmp_path / "car.wav"})
    listed = conditions(tmp_path, f"{text}b,WB,9600,talk,-36,car,15")
    clean, noisy = (recipe_for(condition, found, tmp_path) for condition in listed)
    stimuli = [recipe.preparation.apply(recipe.items[0]) for recipe in (clean, noisy)]
    speech, mixed = (to_signal(np.frombuffer(each.original.pcm, "<i2")) for each in stimuli)
    assert active_speech_level(speech, 48000) == pytest.approx(-36, abs=0.05)
    assert rms_level(mixed - speech) == pytest.approx(-51, abs=0.05)
    assert (len(stimuli[0].coded.pcm), stimuli[0].coded.rate) == (2 * 4 * 16000, 16000)
    assert clean.encoding.arguments == ["-q", "-max_band", "WB", "9600", "16"]


def test_erased_frames_lose_their_bits_and_the_same_ones_in_every_chain():
    lossy = network.Network(network.random_erasures(6))
    carried = [g192_frames(lossy.carry(stream(*[size] * 7500), "item")) for size in (4, 9)]
    lost = [[i for i, frame in enumerate(frames) if frame[0] == 0x20] for frames in carried]
    assert (len(lost[0]), lost[1]) == (450, lost[0])
    assert carried[0][lost[0][0]] == b"\x20\x6b\4\0" + bytes(8)


def test_packets_come_in_order_of_arrival_and_dtx_sends_none():
    packets = network.Network(delays=[100, 0, 0, -1, 0]).carry(stream(1, 1, 0, 1, 1), "4")
    records = [
        (*struct.unpack_from("<II", packets, at), *struct.unpack_from(">HI", packets, at + 10))
        for at in range(0, len(packets), 26)
    ]
    assert records == [(15, 20, 1, 20), (15, 80, 3, 80), (15, 100, 0, 0)]


def test_the_users_own_patterns(tmp_path):
    path = tmp_path / "pattern"
    for content in (b"!k k!k", b"! !"):
        path.write_bytes(content)
        assert network.read_erasures(path) == (False, True, False)
    path.write_bytes(b"\xef\xbb\xbf100\r\n\r\n-1\r\n 20 \r\n")
    assert network.read_delays(path) == (100, -1, 20)
    with pytest.raises(SetupError, match=r"not a G\.192 erasure pattern"):
        network.read_erasures(path)
    path.write_text("100\nlate\n")
    with pytest.raises(SetupError, match="line 2: not a delay"):
        network.read_delays(path)


@given(st.lists(st.lists(st.sampled_from([b"\x7f\0", b"\x81\0"]), max_size=20), min_size=1))
def test_a_packed_bitstream_comes_back_whole(frames):
    whole = b"".join(struct.pack("<HH", 0x6B21, len(bits)) + b"".join(bits) for bits in frames)
    assert unpack(pack(whole)) == whole
