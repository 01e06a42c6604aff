"""The 19 AIMs of MPAI-CAE, and their ports."""

from collections.abc import Mapping
from dataclasses import dataclass

from ctrun.runner.suites.cae.formats.kinds import (
    ARRAY_GEOMETRY,
    DAMAGED_LIST,
    EDITING_LIST,
    EMOTION_LIST,
    FEATURES1,
    IRREGULARITY_FILE,
    JPEGS,
    MODEL,
    OPAQUE_FEATURES,
    PACKAGE,
    RF64S,
    SCENE,
    TEXT_LIST,
    TRANSFORM,
    VIDEO,
    WAV,
    WAVS,
    PortFormat,
)


@dataclass(frozen=True)
class Aim:
    id: str
    name: str
    clause: str
    inputs: Mapping[str, PortFormat]
    outputs: Mapping[str, PortFormat]

    @property
    def use_case(self) -> str:
        return self.id.partition(".")[0]

    @property
    def short_id(self) -> str:
        return self.id.partition(".")[2]

    def file_of(self, port: str) -> str:
        """An output's name in the output folder."""
        return f"{port}{self.outputs[port].suffix}"


_BOTH_FILES = {"out1": IRREGULARITY_FILE, "out2": IRREGULARITY_FILE}
_ALL = (
    Aim(
        *("ees.speech-feature-analyser-1", "Speech Feature Analyser1", "5.2.2"),
        {"utterance": WAV},
        {"features": FEATURES1},
    ),
    Aim(
        *("ees.emotion-inserter-1", "Emotion Inserter1", "5.2.3"),
        {"speech": WAV, "features": FEATURES1},
        {"utterance": WAV},
    ),
    Aim(
        *("ees.speech-feature-analyser-2", "Speech Feature Analyser2", "5.2.4"),
        {"speech": WAV},
        {"speech_features": OPAQUE_FEATURES},
    ),
    Aim(
        *("ees.emotion-feature-producer", "Emotion Feature Producer", "5.2.5"),
        {"speech_features": OPAQUE_FEATURES, "emotions": EMOTION_LIST},
        {"features2": OPAQUE_FEATURES},
    ),
    Aim(
        *("ees.emotion-inserter-2", "Emotion Inserter2", "5.2.6"),
        {"speech": WAV, "features2": OPAQUE_FEATURES},
        {"utterance": WAV},
    ),
    Aim(
        *("arp.audio-analyser", "Audio Analyser", "5.3.2"),
        {"audio": WAV, "video": VIDEO, "irregularities": IRREGULARITY_FILE},
        {**_BOTH_FILES, "clips": RF64S},
    ),
    Aim(
        *("arp.video-analyser", "Video Analyser", "5.3.3"),
        {"video": VIDEO, "irregularities": IRREGULARITY_FILE},
        {**_BOTH_FILES, "images": JPEGS},
    ),
    Aim(
        *("arp.tape-irregularity-classifier", "Tape Irregularity Classifier", "5.3.4"),
        {
            "audio_irregularities": IRREGULARITY_FILE,
            "clips": RF64S,
            "video_irregularities": IRREGULARITY_FILE,
            "images": JPEGS,
        },
        {**_BOTH_FILES, "kept_images": JPEGS},
    ),
    Aim(
        *("arp.tape-audio-restoration", "Tape Audio Restoration", "5.3.5"),
        {"audio": WAV, "irregularities": IRREGULARITY_FILE},
        {"editing_list": EDITING_LIST, "restored": RF64S},
    ),
    Aim(
        *("arp.packager", "Packager", "5.3.6"),
        {
            "audio": WAV,
            "video": VIDEO,
            "restored": RF64S,
            "editing_list": EDITING_LIST,
            "irregularities": IRREGULARITY_FILE,
            "images": JPEGS,
        },
        {"access_copy": PACKAGE, "preservation_master": PACKAGE},
    ),
    Aim(
        *("srs.speech-model-creation", "Speech Model Creation", "5.4.2"),
        {"segments": WAVS},
        {"model": MODEL},
    ),
    Aim(
        *("srs.speech-synthesiser", "Speech Synthesiser", "5.4.3"),
        {"texts": TEXT_LIST, "model": MODEL},
        {"speech": WAVS},
    ),
    Aim(
        *("srs.assembler", "Assembler", "5.4.4"),
        {"damaged": WAV, "damaged_list": DAMAGED_LIST, "speech": WAVS},
        {"restored": WAV},
    ),
    Aim(
        *("eae.analysis-transform", "Analysis Transform", "5.5.2"),
        {"audio": WAV},
        {"transform": TRANSFORM},
    ),
    Aim(
        *("eae.sound-field-description", "Sound Field Description", "5.5.3"),
        {"transform": TRANSFORM, "array_geometry": ARRAY_GEOMETRY},
        {"shd": TRANSFORM},
    ),
    Aim(
        *("eae.speech-detection-and-separation", "Speech Detection and Separation", "5.5.4"),
        {"shd": TRANSFORM},
        {"speech": TRANSFORM, "scene": SCENE},
    ),
    Aim(
        *("eae.noise-cancellation", "Noise Cancellation", "5.5.5"),
        {"shd": TRANSFORM, "speech": TRANSFORM, "scene": SCENE},
        {"denoised": TRANSFORM},
    ),
    Aim(
        *("eae.synthesis-transform", "Synthesis Transform", "5.5.6"),
        {"denoised": TRANSFORM},
        {"speech": WAV},
    ),
    Aim(
        *("eae.packager", "Packager", "5.5.7"),
        {"speech": WAV, "array_geometry": ARRAY_GEOMETRY, "scene": SCENE},
        {"audio": WAV, "packed_scene": SCENE},
    ),
)
AIMS = {aim.id: aim for aim in _ALL}
