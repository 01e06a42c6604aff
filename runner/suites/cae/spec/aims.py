"""The 19 AIMs of MPAI-CAE, and their ports."""

from collections.abc import Mapping
from dataclasses import dataclass

from ctrun.runner.suites.cae.formats import kinds


@dataclass(frozen=True)
class Aim:
    id: str
    name: str
    clause: str
    inputs: Mapping[str, kinds.PortFormat]
    outputs: Mapping[str, kinds.PortFormat]

    @property
    def use_case(self) -> str:
        return self.id.partition(".")[0]

    @property
    def short_id(self) -> str:
        return self.id.partition(".")[2]

    def file_of(self, port: str) -> str:
        """Return the name of a port's file in the output folder."""
        return f"{port}{self.outputs[port].suffix}"


IRREGULARITY_OUTPUTS = {"out1": kinds.IRREGULARITY_FILE, "out2": kinds.IRREGULARITY_FILE}
_ALL = (
    Aim(
        *("ees.speech-feature-analyser-1", "Speech Feature Analyser1", "5.2.2"),
        {"utterance": kinds.WAV},
        {"features": kinds.FEATURES1},
    ),
    Aim(
        *("ees.emotion-inserter-1", "Emotion Inserter1", "5.2.3"),
        {"speech": kinds.WAV, "features": kinds.FEATURES1},
        {"utterance": kinds.WAV},
    ),
    Aim(
        *("ees.speech-feature-analyser-2", "Speech Feature Analyser2", "5.2.4"),
        {"speech": kinds.WAV},
        {"speech_features": kinds.OPAQUE_FEATURES},
    ),
    Aim(
        *("ees.emotion-feature-producer", "Emotion Feature Producer", "5.2.5"),
        {"speech_features": kinds.OPAQUE_FEATURES, "emotions": kinds.EMOTION_LIST},
        {"features2": kinds.OPAQUE_FEATURES},
    ),
    Aim(
        *("ees.emotion-inserter-2", "Emotion Inserter2", "5.2.6"),
        {"speech": kinds.WAV, "features2": kinds.OPAQUE_FEATURES},
        {"utterance": kinds.WAV},
    ),
    Aim(
        *("arp.audio-analyser", "Audio Analyser", "5.3.2"),
        {"audio": kinds.WAV, "video": kinds.VIDEO, "irregularities": kinds.IRREGULARITY_FILE},
        {**IRREGULARITY_OUTPUTS, "clips": kinds.RF64S},
    ),
    Aim(
        *("arp.video-analyser", "Video Analyser", "5.3.3"),
        {"video": kinds.VIDEO, "irregularities": kinds.IRREGULARITY_FILE},
        {**IRREGULARITY_OUTPUTS, "images": kinds.JPEGS},
    ),
    Aim(
        *("arp.tape-irregularity-classifier", "Tape Irregularity Classifier", "5.3.4"),
        {
            "audio_irregularities": kinds.IRREGULARITY_FILE,
            "clips": kinds.RF64S,
            "video_irregularities": kinds.IRREGULARITY_FILE,
            "images": kinds.JPEGS,
        },
        {**IRREGULARITY_OUTPUTS, "kept_images": kinds.JPEGS},
    ),
    Aim(
        *("arp.tape-audio-restoration", "Tape Audio Restoration", "5.3.5"),
        {"audio": kinds.WAV, "irregularities": kinds.IRREGULARITY_FILE},
        {"editing_list": kinds.EDITING_LIST, "restored": kinds.RF64S},
    ),
    Aim(
        *("arp.packager", "Packager", "5.3.6"),
        {
            "audio": kinds.WAV,
            "video": kinds.VIDEO,
            "restored": kinds.RF64S,
            "editing_list": kinds.EDITING_LIST,
            "irregularities": kinds.IRREGULARITY_FILE,
            "images": kinds.JPEGS,
        },
        {"access_copy": kinds.PACKAGE, "preservation_master": kinds.PACKAGE},
    ),
    Aim(
        *("srs.speech-model-creation", "Speech Model Creation", "5.4.2"),
        {"segments": kinds.WAVS},
        {"model": kinds.MODEL},
    ),
    Aim(
        *("srs.speech-synthesiser", "Speech Synthesiser", "5.4.3"),
        {"texts": kinds.TEXT_LIST, "model": kinds.MODEL},
        {"speech": kinds.WAVS},
    ),
    Aim(
        *("srs.assembler", "Assembler", "5.4.4"),
        {"damaged": kinds.WAV, "damaged_list": kinds.DAMAGED_LIST, "speech": kinds.WAVS},
        {"restored": kinds.WAV},
    ),
    Aim(
        *("eae.analysis-transform", "Analysis Transform", "5.5.2"),
        {"audio": kinds.WAV},
        {"transform": kinds.TRANSFORM},
    ),
    Aim(
        *("eae.sound-field-description", "Sound Field Description", "5.5.3"),
        {"transform": kinds.TRANSFORM, "array_geometry": kinds.ARRAY_GEOMETRY},
        {"shd": kinds.TRANSFORM},
    ),
    Aim(
        *("eae.speech-detection-and-separation", "Speech Detection and Separation", "5.5.4"),
        {"shd": kinds.TRANSFORM},
        {"speech": kinds.TRANSFORM, "scene": kinds.SCENE},
    ),
    Aim(
        *("eae.noise-cancellation", "Noise Cancellation", "5.5.5"),
        {"shd": kinds.TRANSFORM, "speech": kinds.TRANSFORM, "scene": kinds.SCENE},
        {"denoised": kinds.TRANSFORM},
    ),
    Aim(
        *("eae.synthesis-transform", "Synthesis Transform", "5.5.6"),
        {"denoised": kinds.TRANSFORM},
        {"speech": kinds.WAV},
    ),
    Aim(
        *("eae.packager", "Packager", "5.5.7"),
        {"speech": kinds.WAV, "array_geometry": kinds.ARRAY_GEOMETRY, "scene": kinds.SCENE},
        {"audio": kinds.WAV, "packed_scene": kinds.SCENE},
    ),
)
AIMS = {aim.id: aim for aim in _ALL}
