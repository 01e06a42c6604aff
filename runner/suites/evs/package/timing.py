"""How the decoder test cuts audio into frames (TS 26.444 B.1.1). Needs no NumPy."""

FRAME_SECONDS = 0.02
DECODER_DELAY = {8000: 10, 16000: 37, 32000: 74, 48000: 111}  # Table B.1, in samples
RATES = tuple(DECODER_DELAY)


def frame_size(rate: int) -> int:
    return round(rate * FRAME_SECONDS)


def frame_count(samples: int, rate: int) -> int:
    """With the decoder's delay in front, and the last frame padded."""
    return -(-(samples + DECODER_DELAY[rate]) // frame_size(rate))
