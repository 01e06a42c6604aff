"""The generated cases of `--extra`."""

import os
import struct
import subprocess
import sys
from itertools import groupby, pairwise

import numpy as np
import pytest

from ctrun.runner.suites.evs.extra import channel
from ctrun.runner.suites.evs.extra.audio import audio_of
from ctrun.runner.suites.evs.extra.dice import Dice
from ctrun.runner.suites.evs.extra.recipe import Recipe, first_recipes, recipe_with_id
from ctrun.runner.suites.evs.extra.sounds import SOUNDS
from ctrun.runner.suites.evs.package.bitstream import MIME_HEADER, arrival_times, frames_in
from ctrun.runner.suites.evs.package.modes import BANDWIDTHS

TESTS = ("enc", "dec", "jbm")
SPEECH = struct.pack("<HH", 0x6B21, 264) + struct.pack("<H", 0x7F) * 264
INPUTS_SHA256 = """
from hashlib import sha256
from ctrun.runner.suites.evs.extra.recipe import Recipe
from tests.unit.evs.test_extra import stand_in
print(sha256(repr([Recipe(n).vector(stand_in).sha256 for n in range(1, 31)]).encode()).hexdigest())
"""


def stand_in(job):
    """Outputs of the right format, which depend on the job's inputs."""
    if job.program == "decoder":
        return dict.fromkeys(job.outputs, b"00")
    frames = 200 + sum(job.inputs["in.INP"][::7]) % 50
    mime = MIME_HEADER + (b"\x32" + bytes(32)) * frames
    return {"out.COD": mime if "-mime" in job.arguments else SPEECH * frames}


def samples(sound, seed=0):
    return np.frombuffer(audio_of(Dice(seed), [(sound, 1)], 16000), "<i2").astype(int)


def longest_loss(stream, form):
    runs = groupby(frame.lost for frame in frames_in(stream, form))
    return max((len(list(run)) for lost, run in runs if lost), default=0)


@pytest.mark.slow
def test_the_inputs_do_not_depend_on_the_processor_or_on_python_s_hashes():
    features = " ".join(np.show_config(mode="dicts")["SIMD Extensions"].get("found", []))
    settings = (
        {"PYTHONHASHSEED": "1"},
        {"PYTHONHASHSEED": "2", "NPY_DISABLE_CPU_FEATURES": features},
    )
    for each in settings:
        command = [sys.executable, "-c", INPUTS_SHA256]
        printed = subprocess.check_output(command, env={**os.environ, **each}, text=True)
        # Users quote ids, so an input should change only for a good reason.
        assert printed.strip() == "fef3b6fe5c15076cf02538ebcf1c66c946c0f9d08e197120d6f965e3c4882767"


def test_a_case_is_found_by_its_id_whatever_was_selected():
    recipes = first_recipes(70, TESTS)
    decoder_ids = [each.id for each in recipes if each.role == "decoder"]
    assert [each.id for each in first_recipes(40, ("dec", "jbm"))] == decoder_ids
    assert [recipe_with_id(each.id).id for each in recipes] == [each.id for each in recipes]
    assert recipe_with_id("extra/7").id == recipes[6].id
    for wrong in ("extra/0", "extra/007_other", "dec/7", "extra/", "extra/" + "9" * 30):
        assert recipe_with_id(wrong) is None
    assert first_recipes(5, ()) == []


def test_a_few_cases_have_every_feature_and_many_have_every_mode():
    few = set().union(*(each.traits() for each in first_recipes(30, TESTS)))
    assert few >= {"NB", "WB", "SWB", "FB", "AMR-WB IO", "channel-aware mode", "JBM", "DTX"}
    assert few >= {"rate switching", "bandwidth switching", "MIME storage", "lost frames"}
    assert few >= {f"{name} input" for name in ("clipping", "full-scale", "silence", "dc", "sweep")}
    modes = {f"{b.name}-{rate}".lower() for b in BANDWIDTHS.values() for rate in b.bit_rates}
    for test in TESTS:
        assert modes <= {each.id.split("_")[2] for each in first_recipes(80, [test])}


@pytest.mark.parametrize("recipe", first_recipes(68, ["enc"]), ids=lambda each: each.id)
def test_an_encoder_s_call_keeps_the_rules_of_evs(recipe):
    job = recipe.encoding()
    *options, rate, khz, _, _ = job.arguments
    assert {word for word in job.arguments if "." in word} == {*job.inputs, *job.outputs}
    profile = np.frombuffer(job.inputs.get(rate, b""), "<i4").tolist()
    rates = profile or [int(rate)]
    band = options[options.index("-max_band") + 1] if "-max_band" in options else "WBIO"
    if band in job.inputs:
        band = job.inputs[band].split()[1].decode()
    allowed = BANDWIDTHS["WB" if band in ("SWB", "FB") else band].bit_rates
    assert {*rates} <= {*allowed, *BANDWIDTHS["WBIO"].bit_rates * (band != "NB")}
    assert int(khz) * 1000 >= BANDWIDTHS[band].sampling_rate
    assert 5900 not in profile
    assert "-dtx" in options or rate != "5900"
    assert 13200 in rates or "-rf" not in options
    assert len(job.inputs["in.INP"]) <= recipe.disk_budget(None).needed / 2


def test_each_sound_is_what_its_name_says():
    for seed in range(4):
        clipped = samples("clipping", seed)
        assert np.isin(clipped, (-32768, 32767)).sum() > 10
        assert set(samples("full-scale", seed)) == {-32768, 32767}
        assert not samples("silence", seed).any()
        assert 0 < abs(samples("faint", seed)).max() <= 150
        spectrum = abs(
            np.fft.rfft((muffled := samples("muffled", seed)) * np.hanning(len(muffled)))
        )
        assert spectrum[len(spectrum) // 2 :].max() < spectrum.max() / 1000
        assert all(samples(name, seed).any() for name in SOUNDS.keys() - {"silence"})


@pytest.mark.parametrize("loss", channel.LOSSES)
def test_losses_keep_every_frame_s_place(loss):
    mime = MIME_HEADER + (b"\x32" + bytes(32)) * 300
    streams = [
        (channel.with_losses(Dice(1), SPEECH * 300, loss), "g192"),
        *((channel.mime_with_losses(Dice(1), mime, loss, amr), "mime") for amr in (False, True)),
    ]
    assert {len(frames_in(*each)) for each in streams} == {300}
    (longest,) = {longest_loss(*each) for each in streams}
    assert (longest == 0, longest >= 70) == (loss == "clean", loss == "long-loss")


@pytest.mark.parametrize("network", channel.NETWORKS)
def test_packets_come_in_order_of_arrival_and_with_jitter(network):
    times = arrival_times(channel.as_packets(Dice(2), SPEECH * 300, network), "rtp")
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert min(gaps) >= 0
    assert len(set(gaps)) > 10


def test_the_decoder_s_input_is_the_twin_s_bitstream():
    vector = Recipe(9).vector(stand_in)
    assert vector.case.id.endswith("_clean")
    assert vector.source == stand_in(Recipe(9).encoding())["out.COD"]
