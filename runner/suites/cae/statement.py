"""What the statement of an MPAI-CAE run says. It is never a claim."""

from ctrun.runner.reports.statement import Basis
from ctrun.runner.results.record import RunRecord, TargetResult

READINGS = {
    "strict": "Whether a warning fails its record.",
    "min_records": "Too few or too many records cause only a note.",
    "partners": "Where the other AIMs of a chain come from.",
    "second_chance": "Whether a failed AIM may be tested again with its submitter's partners.",
    "form.standard_id": "The identifier of the standard, which the text spells in three ways.",
    "ees.m": "The limit for the combined error of pitch, intensity and duration.",
    "ees.producer_metric": "The measure of speech quality, where the text names none.",
    "pesq.threshold": "The speech quality (PESQ) must be above this.",
    "pesq.scale": "Which of the scores of PESQ is meant.",
    "pesq.max_seconds": "Longer speech is scored in pieces.",
    "srs.free_synthesis": "How speech is judged if its timing differs from the reference's.",
    "srs.assembler_reference": "The signal that the assembled speech is compared with.",
    "srs.listeners": "The number of listeners for each item. A majority decides.",
    "srs.seam_test": "The least number of blind pairs in which listeners look for a repair.",
    "arp.tolerance_ms": "Two times match if they differ by less than this.",
    "arp.included": "When an entry counts as included in the second output.",
    "arp.zero_division": "What happens to a recall or precision of 0/0 in the mean.",
    "arp.classifier_port": "The output on which the types of irregularity are scored.",
    "arp.clip_match": "The largest error of a clip against the tape, relative to its amplitude.",
    "arp.image_psnr": "The least signal-to-noise ratio of an image against the video, in dB.",
    "arp.container": "The audio file formats that are accepted.",
    "arp.section_end": "Where a section of the tape ends.",
    "arp.edit_match": "The times of an edit may be wrong by this many ms.",
    "arp.duration_samples": "A restored file's length may be wrong by this many samples.",
    "arp.xcorr_lags": "The lags that the cross-correlation covers.",
    "arp.rmse_factor": "The largest error of a restored file, relative to its amplitude.",
    "arp.psd_skip_db": "A frequency is skipped if the tape is this near the expected file, in dB.",
    "arp.package_equal": "The least signal-to-noise ratio of the packaged video, in dB.",
    "eae.transform": "The transform from time to frequency.",
    "eae.shd": "The form of the spherical harmonic decomposition.",
    "eae.block": "The unit whose error is measured.",
    "eae.zero_block": "A block whose error is this small always passes.",
    "eae.format": "When two arrays have the same format.",
    "eae.t60_boundary": "The limits for a reverberation time of exactly 0.5 s.",
    "eae.angles": "How the angle between two directions is measured.",
    "eae.pairing": "How the objects that were found are paired with the expected ones.",
    "eae.metric_domain": "The domain in which separation and speech quality are measured.",
    "eae.denoiser_gets_shd": "Whether Noise Cancellation gets the spherical harmonics as an input.",
}
_METHOD = "The AIM runs on each record. Its outputs are checked as this clause describes."


def cae_basis(record: RunRecord, target: TargetResult) -> Basis:
    dataset, test = record.sources["dataset"], target.tests[0]
    missing = ["A claim needs a test by the MPAI Store."]
    missing += ["The dataset is synthetic, and not MPAI's."] * bool(dataset.get("synthetic"))
    return Basis(
        data={"Dataset": dataset.get("id") or "It has no identifier"},
        methods={test.name: (test.name.rpartition("(")[2].rstrip(")"), _METHOD)},
        missing=missing,
        rests_on=["The hashes cover only the files that the manifest and its commands name."],
        readings={name: READINGS.get(name, "") for name in record.readings},
    )
