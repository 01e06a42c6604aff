"""The IUT's run of the extra cases, whose expected files are the twin's outputs."""

import shlex
from collections.abc import Callable
from functools import partial

from ctrun.runner.execution.exit_status import check_started
from ctrun.runner.execution.provision import Provisioned
from ctrun.runner.results.journal import JudgedCase
from ctrun.runner.results.record import CaseResult, ExtraResult
from ctrun.runner.vectors.cases.case import C, Vector
from ctrun.runner.vectors.twin.cache import CachedTwin
from ctrun.runner.vectors.twin.codec import Extra, TwinCodec, vector_of
from ctrun.runner.vectors.twin.comparison import compared
from ctrun.runner.vectors.twin.digest import digest_of
from ctrun.runner.vectors.twin.steps import Step


def iut_step(extra: Extra, iut: Provisioned, twin: CachedTwin, codec: TwinCodec[C]) -> Step:
    def prepare() -> tuple[str, Callable[[], JudgedCase]]:
        vector = vector_of(extra, twin.outputs)
        return iut.result_key(vector.sha256), partial(_run, vector, iut, codec)

    budget = extra.disk_budget(iut.target.settings.file_limit_mib)
    return Step(extra.id, extra.role, extra.seconds, budget, prepare)


def extra_result(extra: Extra, result: CaseResult) -> ExtraResult:
    """An extra case for the record. It has no verdict, since the standard does not know it."""
    shared = {name: value for name, value in result if name in ExtraResult.model_fields}
    return ExtraResult(**shared, command=shlex.join([extra.role, *extra.arguments]))


def _run(vector: Vector[C], iut: Provisioned, codec: TwinCodec[C]) -> JudgedCase:
    case = vector.case
    check_started(outcome := iut.target.run(vector.job()))
    result, _ = codec.exact_judge.judge(vector, outcome)
    twin = digest_of(case, vector.references, codec.delay(case))
    result = compared(result, vector, outcome.outputs, twin, codec)
    # With these files, the case can be run again without ctrun.
    files = {
        **vector.inputs,
        **{name: outcome.outputs.get(name) for name in vector.references},
        **{f"twin.{name}": content for name, content in vector.references.items()},
    }
    differs = result.twin == "differs"
    kept = {f"{case.id}/{name}": file if differs else None for name, file in files.items()}
    return JudgedCase(result, kept)
