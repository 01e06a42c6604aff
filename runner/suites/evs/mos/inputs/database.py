"""Finding the audio that the conditions name: the items of B.3.2, user folders and noise."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from ctrun.runner.files.archive import Archive, Folder, Member, open_archive
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.files.links import ANY_LINKS
from ctrun.runner.suites.evs.config.mos_settings import MosSettings
from ctrun.runner.suites.evs.mos.inputs.recordings import Excerpt, Recording
from ctrun.runner.suites.evs.mos.inputs.source_table import SOURCES, ItemSource
from ctrun.targets.errors import SetupError

LONGEST_ITEM_SECONDS = 120
LONGEST_NOISE_SECONDS = 1200
_AUDIO = (".wav", ".flac")
_HEADERLESS = (".pcm", ".raw", ".inp")


@dataclass(frozen=True)
class Material:
    origin: str
    items: Sequence[Recording]
    missing: Sequence[str]

    @property
    def sha256(self) -> str:
        return fingerprint([(item.name, item.sha256) for item in self.items])


class Database:
    def __init__(self, settings: MosSettings, vectors: Path | None, stack: ExitStack) -> None:
        self._settings = settings
        self._vectors = vectors
        self._stack = stack
        self._listings: dict[Path, list[tuple[str, Archive, Member]]] = {}
        self.materials: dict[str, Material] = {}
        self.noises: dict[str, Recording] = {}

    def material(self, cell: str, folder: Path) -> Material:
        """Find the audio that a cell names. A relative path starts at `folder`."""
        name = cell.lower() if cell.lower() in SOURCES else cell
        if name not in self.materials:
            path = getattr(self._settings, name) if name in SOURCES else path_in(folder, cell)
            self.materials[name] = _in_folder(path) if path else self._standard_material(name)
        return self.materials[name]

    def noise(self, cell: str, folder: Path) -> Recording | str:
        """Return the noise that a cell names, or else the name of what is missing."""
        known = {name.lower(): path for name, path in self._settings.noise.items()}
        path = known.get(cell.lower()) or path_in(folder, cell)
        if not path.is_file():
            return str(path) if path.suffix or cell.lower() in known else f"evs.mos.noise.{cell}"
        if cell not in self.noises:
            self.noises[cell] = _recording(cell, path, LONGEST_NOISE_SECONDS)
        return self.noises[cell]

    def _standard_material(self, name: str) -> Material:
        items: list[Recording] = []
        missing = []
        for item, source in SOURCES[name].items():
            found = {
                recording.sha256: recording
                for excerpt in self._find(source)
                for recording in [Recording.checked(item, excerpt, LONGEST_ITEM_SECONDS)]
            }
            if len(found) > 1:
                places = " and ".join(recording.excerpt.place for recording in found.values())
                raise SetupError(f"{places} differ, and each could be {item}.\nRemove all but one.")
            items += found.values()
            missing += [] if found else [f"{source.paths[0]} of {source.origin}"]
        return Material("B.3.2", items, list(dict.fromkeys(missing)))

    def _find(self, source: ItemSource) -> list[Excerpt]:
        """Search evs.mos.sources, and for the file of TS 26.444 also the vector package."""
        places = list(self._settings.sources)
        if source.samples and self._vectors and self._vectors.exists():
            places.append(self._vectors)
        suffixes = tuple(f"/{path.casefold()}" for path in source.paths)
        return [
            Excerpt(archive, member, source.samples)
            for place in places
            for path, archive, member in self._files_in(place)
            if path.endswith(suffixes)
        ]

    def _files_in(self, place: Path) -> list[tuple[str, Archive, Member]]:
        if place not in self._listings:
            if not place.exists():
                raise SetupError(f"{place}: no such folder or ZIP file.\nCheck evs.mos.sources.")
            archive = self._stack.enter_context(closing(open_archive(place, ANY_LINKS)))
            self._listings[place] = [
                (archive.place(member.path).casefold(), archive, member)
                for member in archive.walk()
            ]
        return self._listings[place]


def path_in(folder: Path, cell: str) -> Path:
    return folder / cell.replace("\\", "/")


def _in_folder(folder: Path) -> Material:
    paths = sorted(path for path in folder.glob("*") if not path.name.startswith("."))
    if raw := [path for path in paths if path.suffix.lower() in _HEADERLESS]:
        raise SetupError(f"{raw[0]}: it has no header to give its rate.\nConvert it to WAV.")
    audio = [path for path in paths if path.suffix.lower() in _AUDIO]
    items = [_recording(path.name, path, LONGEST_ITEM_SECONDS) for path in audio if path.is_file()]
    missing = [str(path) for path in audio if not path.is_file()]
    if not audio:
        meant = {*get_close_matches(folder.name.lower(), SOURCES, n=1)} - {folder.name.lower()}
        hint = f" (did you mean {meant.pop()}?)" if meant else ""
        missing = [f"the WAV files of {folder}{hint}"]
    return Material(str(folder), items, missing)


def _recording(name: str, path: Path, longest_seconds: int) -> Recording:
    member = Member(path.name, path.stat().st_size)
    return Recording.checked(name, Excerpt(Folder(path.parent, ANY_LINKS), member), longest_seconds)
