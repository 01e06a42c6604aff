"""Building the twin of each target's IUT, before the first case."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ctrun.runner.config.config import Config
from ctrun.runner.execution.provision import Provisioned, Provisioner, SourceTree
from ctrun.runner.vectors.twin.codec import Extra
from ctrun.targets.errors import SetupError


@dataclass(frozen=True)
class Pair:
    """The IUT and its twin, for one target."""

    iut: Provisioned
    twin: Provisioned
    roles: Collection[str]
    """Those that the IUT has, though this run may test fewer."""
    extras: Sequence[Extra]
    same_tree: bool
    """Whether the reference source is the IUT's own folder, built in the same way."""

    @property
    def name(self) -> str:
        return self.iut.target.name

    def unlike_builds(self) -> Iterator[str]:
        """Say how the two builds were not made in the same way, as far as that is recorded."""
        ours, theirs = self.iut.build, self.twin.build
        assert theirs
        if ours:
            for step, a, b in (
                ("compile", ours.compile_flags, theirs.compile_flags),
                ("link", ours.link_flags, theirs.link_flags),
            ):
                if {*a} != {*b}:
                    yield f"The two builds' {step} flags differ: {_contrast(a, b)}."
            return
        programs, twins = self.iut.target.programs, self.twin.target.programs
        notes = {note for program in programs.values() for note in program.compilers}
        twin_notes = {note for role in programs for note in twins[role].compilers}
        if notes and twin_notes and notes != twin_notes:
            yield (
                f"The programs name different compilers: {'; '.join(sorted(notes))} in the IUT, "
                f"and {'; '.join(sorted(twin_notes))} in the twin."
            )


def check_twin_rows(config: Config, names: Collection[str], tree: SourceTree) -> None:
    """Raise SetupError now for what is missing, before any build takes time."""
    if not tree.root.exists():
        raise SetupError(f"{tree.root}: no such folder.\nCheck {tree.setting}.")
    for name in names:
        config.twin_row(name)
        for role in (role for role in config.roles(name) if role not in tree.programs):
            raise SetupError(
                f"{config.implementation_file}: nothing says where the reference code's build "
                f"puts its {role}.\n"
                f"Set {tree.programs_table}.{role}."
            )


def build_twins(
    config: Config,
    jobs: int | None,
    tree: SourceTree,
    iuts: Sequence[Provisioned],
    extras: Mapping[str, Sequence[Extra]],
) -> list[Pair]:
    pairs = []
    with Provisioner(config, jobs, tree, keep_objects=True) as provisioner:
        for iut in iuts:
            name = iut.target.name
            roles = {*iut.target.programs, *(["encoder"] if extras[name] else [])}
            twin = provisioner.provision_row(
                name, iut.target.settings, config.twin_row(name), roles
            )
            _check_machines(iut, twin)
            same_tree = tree.is_the_iut(config)
            pairs.append(Pair(iut, twin, config.roles(name), extras[name], same_tree))
    return pairs


def _check_machines(iut: Provisioned, twin: Provisioned) -> None:
    assert twin.build
    for role, program in iut.target.programs.items():
        other = twin.target.programs[role].machine
        if program.machine and other and program.machine != other:
            raise SetupError(
                f"{program.path} is for {program.machine}, but the row {twin.build.row} builds "
                f"for {other}.\nSet implementation.row to the row that built the IUT."
            )


def _contrast(ours: Sequence[str], theirs: Sequence[str]) -> str:
    a, b = ({word for call in calls for word in call.split()} for calls in (ours, theirs))
    parts = [
        f"only the {side} has {' '.join(sorted(words))}"
        for side, words in (("IUT", a - b), ("twin", b - a))
        if words
    ]
    return ", and ".join(parts) or "they have the same flags in another order, or for other files"
