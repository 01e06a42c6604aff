"""Checking that the firmware on a board is a given file."""

import hashlib
import io

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from ctrun.targets.program import MAX_PROGRAM_BYTES, Program


def digests_of(program: Program) -> set[bytes]:
    """Return the hashes that an agent in this firmware may report. Each covers all the code."""
    images = [program.content]
    if program.machine:
        try:
            images += _images(ELFFile(io.BytesIO(program.content)))
        except (ELFError, ValueError, OverflowError):
            images.clear()
    return {hashlib.sha256(image).digest() for image in images}


def _images(elf: ELFFile) -> list[bytes]:
    """Return the build id, and the image of `objcopy -O binary` with gaps of 00 and of FF."""
    note = elf.get_section_by_name(".note.gnu.build-id")
    images = [note.data()] if note else []
    parts = {
        segment["p_paddr"] + section["sh_offset"] - segment["p_offset"]: section.data()
        for segment in elf.iter_segments("PT_LOAD")
        for section in elf.iter_sections()
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC
        and section["sh_type"] != "SHT_NOBITS"
        and section["sh_size"]
        and segment.section_in_segment(section)
    }
    start = min(parts, default=0)
    size = max((address + len(data) - start for address, data in parts.items()), default=0)
    for gap in (b"\0", b"\xff") if 0 < size <= MAX_PROGRAM_BYTES else ():
        image = bytearray(gap * size)
        for address, data in parts.items():
            image[address - start : address - start + len(data)] = data
        images.append(bytes(image))
    return images
