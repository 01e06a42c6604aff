"""Where the reference programs run: on the host, or on `evs.reference_target`."""

from collections.abc import Callable, Mapping

from ctrun.runner.config.config import HOST_SETTINGS, Config
from ctrun.runner.execution.provision import Provisioner
from ctrun.runner.suites.evs.config.settings import evs_settings
from ctrun.targets.errors import SetupError
from ctrun.targets.job import DiskBudget
from ctrun.targets.program import Program
from ctrun.targets.target import Target

_HOST = "references"
"""The host's name in messages. The settings of `targets.local` apply only to the IUT."""


def open_reference_target(
    config: Config,
    programs: Mapping[str, Program],
    budget: Callable[[int | None], DiskBudget],
    jobs: int | None,
) -> Target:
    """Open the target. `budget` maps its `file_limit_mib` to the largest job's disk budget."""
    name = evs_settings(config).reference_target
    settings = config.targets[name] if name else HOST_SETTINGS
    with Provisioner(config, jobs) as provisioner:
        target = provisioner.place(name or _HOST, settings, programs)
    try:
        target.open(budget(settings.file_limit_mib), jobs)
    except BaseException as error:
        target.close()
        if not name and isinstance(error, SetupError) and f"targets.{_HOST}." in str(error):
            raise SetupError(
                f'{error}\nFor that, add [targets.{_HOST}] with kind = "local", and set '
                f'evs.reference_target = "{_HOST}".'
            ) from None
        raise
    return target


def target_record(target: Target) -> dict[str, str]:
    assert target.identity
    return {"target": target.name, "platform": target.identity.platform}
