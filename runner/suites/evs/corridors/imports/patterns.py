"""Finding each case's file of limits, by a pattern such as `snr/{stem}.txt`."""

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from ctrun.runner.files.archive import Archive, Member
from ctrun.runner.suites.evs.corridors.imports.limit_checks import Metric
from ctrun.runner.suites.evs.package.case import EvsCase
from ctrun.runner.text import count
from ctrun.targets.errors import SetupError

PLACEHOLDER = re.compile(r"\{(name|stem)\}")


def split_pattern(pattern: str) -> tuple[Path, str]:
    """Split a pattern into the folder or ZIP file where it starts, and the rest."""
    start, rest = Path(os.path.expanduser(pattern.replace("\\", "/"))), ""
    while PLACEHOLDER.search(str(start)) or not start.exists():
        start, rest = start.parent, posixpath.join(start.name, rest).rstrip("/")
    return start, rest


def find_files(
    metric: Metric, archive: Archive, pattern: str, cases: Sequence[EvsCase]
) -> dict[str, Member]:
    paths = {case.id: _path_for(case, pattern) for case in cases}
    found = {case_id: archive.find(path) for case_id, path in paths.items()}
    if missing := [case_id for case_id, member in found.items() if member is None]:
        raise SetupError(
            f"{archive.place(paths[missing[0]])}: no such file, for {missing[0]}. "
            f"{metric.option} finds none for {len(missing):,} of {count(len(cases), 'case')}.\n"
            "Check the pattern, or leave those cases out with --test or -k."
        )
    members = {case_id: member for case_id, member in found.items() if member}
    owners: dict[Member, EvsCase] = {}
    for case in cases:
        other = owners.setdefault(members[case.id], case)
        if other.outputs[0].reference != case.outputs[0].reference:
            raise SetupError(
                f"{archive.place(members[case.id].path)}: it could be for {other.id} or for "
                f"{case.id}.\nUse {{name}} in the pattern if that tells them apart, or leave one "
                "out with --test or -k."
            )
    return members


def _path_for(case: EvsCase, pattern: str) -> str:
    name = re.sub(r"(~\d+)+$", "", posixpath.basename(case.outputs[0].path))
    words = {"name": name, "stem": posixpath.splitext(name)[0]}
    return PLACEHOLDER.sub(lambda placeholder: words[placeholder[1]], pattern)
