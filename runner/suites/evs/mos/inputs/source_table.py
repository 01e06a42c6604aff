"""Where each item of the database comes from (TS 26.444 B.3.2)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ItemSource:
    origin: str
    """The document that the file comes with."""
    paths: tuple[str, ...]
    """The end of the file's path: first as the standard spells it, then other spellings."""
    samples: tuple[int, int] | None = None


def _talkers(sex: str) -> list[ItemSource]:
    def annex_c(*languages: str) -> list[ItemSource]:
        names = (f"P501_C_{each}_{sex[0]}{n}_FB_48k.wav" for each in languages for n in (1, 2))
        return [ItemSource("ITU-T P.501 annex C", (name,)) for name in names]

    dutch = [
        ItemSource("ITU-T P.501 annex B", (f"Dutch_FB_clause_B.3.2/{sex} {n}.wav",)) for n in "12"
    ]
    others = annex_c("english", "finnish", "french", "german", "italian", "japanese")
    return [*annex_c("chinese"), *dutch, *others[:-1]]


def _of_26274(stems: str) -> list[ItemSource]:
    return [ItemSource("TS 26.274", (f"m_{stem}_org.wav",)) for stem in stems.split()]


_EXCERPTS = ((840000, 1104000), (1260000, 1404288), (1611888, 1793270), (1793270, 2057040))
_MUSIC = [
    *(ItemSource("TS 26.444", ("stv48c.INP",), samples) for samples in _EXCERPTS),
    ItemSource("TS 26.406", ("guitar_cymbals.wav",)),
    *_of_26274("cl_x_1 cl_x_2 ot_x_5 ot_x_8 si_x_3"),
    *_of_26274("ch_x_1 po_x_2 ot_x_4 ot_x_9 po_x_3"),
    *_of_26274("ot_x_6 ot_x_3 ot_x_a"),
    ItemSource("TS 26.274", ("m_ot_x_b.org.wav", "m_ot_x_b_org.wav")),
    ItemSource("TS 26.406", ("hihat.wav",)),
    *_of_26274("ot_x_7 po_x_1 ot_x_2 po_x_4 po_x_5"),
    *_of_26274("po_x_6 po_x_3 si_x_1 si_x_2 vo_x_1"),
]


def _named(letter: str, sources: list[ItemSource]) -> dict[str, ItemSource]:
    return {f"an1{letter}{i // 5 + 1}s{i % 5 + 1}": source for i, source in enumerate(sources)}


SOURCES = {
    "speech": _named("f", _talkers("female")) | _named("m", _talkers("male")),
    "music": _named("a", _MUSIC),
}
FILES_IN_A_CONDITION = 30
