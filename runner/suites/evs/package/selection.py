"""Which cases a run covers: --test, -k and --skip."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from ctrun.runner.results.globs import Narrowing
from ctrun.runner.suites.evs.package.case import EvsCase
from ctrun.targets.errors import SetupError, nearest

TESTS = ("dec", "enc", "jbm", "mos")
TEST_ROLE = {"dec": "decoder", "jbm": "decoder", "enc": "encoder"}


@dataclass(frozen=True)
class Selection(Narrowing):
    tests: tuple[str, ...] = ()
    """The tests that the user named. Empty means all tests that apply to the IUT."""

    @classmethod
    def parse(
        cls,
        tests: Iterable[str],
        globs: Iterable[str],
        ids: frozenset[str] | None = None,
        skip: Iterable[str] = (),
    ) -> Self:
        names = [name.strip().lower() for option in tests for name in option.split(",")]
        for name in names:
            if name not in TESTS:
                raise SetupError(f"--test: there is no test {name!r}. {nearest(name, TESTS)}")
        return cls(tuple(globs), ids, tuple(t for t in TESTS if t in names), skip=tuple(skip))

    @property
    def narrowed(self) -> bool:
        return (
            bool(self.globs or self.skip) or self.ids is not None or self.tests not in ((), TESTS)
        )

    @property
    def names_mos(self) -> bool:
        by_glob = not self.tests and any(glob.casefold().startswith("mos/") for glob in self.globs)
        if self.ids is not None:
            has_one = any(case_id.startswith("mos/") for case_id in self.ids)
            return has_one and "mos" in (self.tests or TESTS)
        return "mos" in self.tests or by_glob

    def for_the_record(self) -> dict[str, list[str]]:
        return {"tests": list(self.tests), **super().for_the_record()}

    @property
    def only_mos(self) -> bool:
        return self.tests == ("mos",)

    def pick(
        self, cases: Sequence[EvsCase], roles: Collection[str], conditions: Sequence[str] = ()
    ) -> list[EvsCase]:
        """Return the selected cases. A glob may also match only ids in `conditions`."""
        wanted = [test for test in self.tests or TESTS if TEST_ROLE.get(test) in roles]
        for test in self.tests:
            if test in TEST_ROLE and TEST_ROLE[test] not in roles:
                raise SetupError(
                    f"--test {test} needs implementation.{TEST_ROLE[test]} in the config."
                )
            if test in TEST_ROLE and not any(case.test == test for case in cases):
                raise SetupError(f"--test {test} matches no case: the package has none.")
        picked = [case for case in cases if case.test in wanted]
        # Conditions and extra cases are listed only in a run that has them.
        unlisted = [glob for glob in self.skip if glob.casefold().startswith(("mos/", "extra/"))]
        ids = [*conditions, *(case.id for case in picked)]
        self.check_globs(ids, listed=[*(case.id for case in cases), *unlisted])
        if not (picked or self.only_mos):
            raise SetupError(f"The package has no case for the {' or '.join(roles)}.")
        return [case for case in picked if self.covers(case.id)]
