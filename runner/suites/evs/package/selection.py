"""Which cases a run covers: --test and -k."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from ctrun.runner.results.globs import matches
from ctrun.runner.vectors.case import Case
from ctrun.targets.errors import SetupError, nearest

TESTS = ("dec", "enc", "jbm", "mos")
ROLES = {"dec": "decoder", "jbm": "decoder", "enc": "encoder"}


@dataclass(frozen=True)
class Selection:
    tests: tuple[str, ...] = ()
    """Those named by the user. None named means all that the IUT can take."""
    globs: tuple[str, ...] = ()
    ids: frozenset[str] | None = None
    """Those that --failed or --smoke leave."""

    @classmethod
    def parse(cls, tests: Iterable[str], globs: Iterable[str]) -> Self:
        names = [name.strip().lower() for option in tests for name in option.split(",")]
        for name in names:
            if name not in TESTS:
                raise SetupError(f"--test: there is no test {name!r}. {nearest(name, TESTS)}")
        return cls(tuple(test for test in TESTS if test in names), tuple(globs))

    @property
    def narrowed(self) -> bool:
        return self.picks_cases or self.tests not in ((), TESTS)

    @property
    def names_mos(self) -> bool:
        by_glob = not self.tests and any(glob.casefold().startswith("mos/") for glob in self.globs)
        if self.ids is not None:
            has_one = any(case_id.startswith("mos/") for case_id in self.ids)
            return has_one and "mos" in (self.tests or TESTS)
        return "mos" in self.tests or by_glob

    @property
    def picks_cases(self) -> bool:
        return bool(self.globs) or self.ids is not None

    def for_the_record(self) -> dict[str, list[str]]:
        ids = {} if self.ids is None else {"ids": sorted(self.ids)}
        return {"tests": list(self.tests), "globs": list(self.globs), **ids}

    @property
    def only_mos(self) -> bool:
        return self.tests == ("mos",)

    def pick(
        self, cases: Sequence[Case], roles: Collection[str], conditions: Sequence[str] = ()
    ) -> list[Case]:
        """A glob may match one of the ids in `conditions` instead."""
        wanted = [test for test in self.tests or TESTS if ROLES.get(test) in roles]
        for test in self.tests:
            if test in ROLES and ROLES[test] not in roles:
                raise SetupError(f"--test {test} needs implementation.{ROLES[test]} in the config.")
            if test in ROLES and not any(case.test == test for case in cases):
                raise SetupError(f"--test {test} matches no case: the package has none.")
        picked = [case for case in cases if case.test in wanted]
        ids = [*conditions, *(case.id for case in picked)]
        for glob in self.globs:
            if not any(matches(each, glob) for each in ids):
                example = f" An id looks like {ids[0]}." if ids else ""
                raise SetupError(f"-k {glob} matches no case.{example}")
        if not (picked or self.only_mos):
            raise SetupError(f"The package has no case for the {' or '.join(roles)}.")
        return [case for case in picked if self.covers(case.id)]

    def covers(self, case_id: str) -> bool:
        is_left = self.ids is None or case_id in self.ids
        return is_left and (not self.globs or any(matches(case_id, glob) for glob in self.globs))
