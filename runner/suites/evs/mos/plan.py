"""The inputs of the MOS-LQO test, which are read and checked before anything runs."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ctrun.runner.execution.audit import program_record
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.suites.evs.config.mos_settings import MosSettings
from ctrun.runner.suites.evs.mos.inputs.conditions import Condition, read_conditions
from ctrun.runner.suites.evs.mos.inputs.database import Database
from ctrun.runner.suites.evs.mos.inputs.network import OWN_PROFILES
from ctrun.runner.suites.evs.mos.inputs.own_list import MARK, own_conditions
from ctrun.runner.suites.evs.mos.inputs.recipes import ConditionRecipe, recipe_for
from ctrun.runner.suites.evs.mos.inputs.source_table import FILES_IN_A_CONDITION, SOURCES
from ctrun.runner.suites.evs.mos.tools import ScorerCommand, Tool, Visqol
from ctrun.runner.suites.evs.package.modes import BANDWIDTHS
from ctrun.runner.suites.evs.package.origin import banners_in
from ctrun.runner.text import count
from ctrun.targets.errors import SetupError
from ctrun.targets.program import Program, load_program

_P863_VERSION = 2
_DISTINCT_FILES = 29  # B.3.2 lists one piece of music twice


class Plan:
    def __init__(self, settings: MosSettings, folder: Path) -> None:
        """`folder` is the folder of the config file."""
        self.settings = settings
        self._folder = folder
        path, scorer = settings.conditions, settings.scorer
        self.conditions = read_conditions(path) if path else own_conditions()
        self.programs = {
            "encoder": load_program(settings.fixed_encoder, "evs.mos.fixed_encoder"),
            "decoder": load_program(settings.fixed_decoder, "evs.mos.fixed_decoder"),
        }
        self.tool: Tool = (
            ScorerCommand(tuple(scorer.command), scorer.pattern, folder)
            if scorer.pattern
            else Visqol()
        )
        self.recipes: list[ConditionRecipe] = []
        self._audio: dict[str, dict[str, Any]] = {}

    def check_scorer(self) -> None:
        """Raise SetupError if the scorer is not installed on the host."""
        if advice := self.tool.lacking():
            raise SetupError(advice)

    def find_files(
        self, chosen: Iterable[Condition], vectors: Path | None, stack: ExitStack
    ) -> None:
        database = Database(self.settings, vectors, stack)
        folder = self.settings.conditions.parent if self.settings.conditions else self._folder
        self.recipes = [recipe_for(condition, database, folder) for condition in chosen]
        self._audio = {
            "database": {
                name: {"origin": each.origin, "files": len(each.items), "sha256": each.sha256}
                for name, each in database.materials.items()
            },
            "noise": {
                name: {"path": each.excerpt.place, "sha256": each.sha256}
                for name, each in database.noises.items()
            },
        }

    @property
    def missing(self) -> list[str]:
        return list(dict.fromkeys(name for recipe in self.recipes for name in recipe.missing))

    def for_the_record(self) -> dict[str, Any]:
        conditions = {
            "path": self.settings.conditions,
            "official": self.settings.official,
            "listed": len(self.conditions),
            "run": len(self.recipes),
            "sha256": fingerprint([(each.condition.name, each.sha256) for each in self.recipes]),
        }
        programs = {
            f"fixed_{role}": program_record(program).model_dump(exclude_none=True)
            for role, program in self.programs.items()
        }
        return {"conditions": conditions, **self._audio, "missing": self.missing, **programs}

    def describe(self) -> list[str]:
        listed = self.settings.conditions or "ctrun's own list"
        declared = ", declared official" if self.settings.official else ""
        materials = (
            f"{name} ({count(each['files'], 'file')} of {each['origin']})"
            for name, each in self._audio["database"].items()
        )
        share = f"{len(self.recipes):,} of the {len(self.conditions):,}"
        return [f"Conditions: {share} in {listed}{declared}", f"Database: {', '.join(materials)}"]

    def why_indicative(self, iut: Collection[Program] | None) -> list[str]:
        """List how this test differs from B.3. Any difference makes it only indicative."""
        settings, own = self.settings, {program.sha256 for program in iut or ()}
        materials = {recipe.condition.material.lower() for recipe in self.recipes}
        reasons = {
            "the scorer is not declared to be P.863 version 2": (
                settings.scorer.p863_version != _P863_VERSION
            ),
            "the conditions are not declared official": not settings.official,
            "the conditions are ctrun's own": any(
                condition.name.lower().startswith(MARK) for condition in self.conditions
            ),
            "the conditions do not have the numbers of Table B.6": not _fit_table_b6(self.recipes),
            "ctrun generated the erasures, delays or rate switching of some conditions": any(
                _is_generated(recipe.condition) for recipe in self.recipes
            ),
            f"not every condition has {FILES_IN_A_CONDITION} files": any(
                len(recipe.items) != FILES_IN_A_CONDITION
                or len({item.sha256 for item in recipe.items}) < _DISTINCT_FILES
                for recipe in self.recipes
            ),
            "the database is not that of B.3.2": any(getattr(settings, name) for name in SOURCES)
            or (bool(materials - SOURCES.keys()) and not settings.prepared),
            "the four chains need both an encoder and a decoder": iut is not None and len(iut) == 1,
            "the fixed-point reference is the IUT, or floating-point code": any(
                program.sha256 in own or "float" in banners_in(program)
                for program in self.programs.values()
            ),
        }
        return [reason for reason, holds in reasons.items() if holds]


def _is_generated(condition: Condition) -> bool:
    switches = not isinstance(condition.rates, str) and len(condition.rates) > 1
    erases = not isinstance(condition.erasures, str) and condition.erasures > 0
    return switches or erases or (condition.delays or "").lower() in OWN_PROFILES


def _fit_table_b6(recipes: Sequence[ConditionRecipe]) -> bool:
    """Whether the counts match Table B.6, with no condition repeated under another name."""
    distinct = {
        (each.condition.bandwidth.name, each.sha256, *(item.sha256 for item in each.items))
        for each in recipes
    }
    wanted = {name: bandwidth.conditions_of_3gpp for name, bandwidth in BANDWIDTHS.items()}
    return len(distinct) == len(recipes) and Counter(each[0] for each in distinct) == wanted
