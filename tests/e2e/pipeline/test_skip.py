"""--skip narrows a run."""

import pytest

from ctrun.runner import api


def test_skipped_cases_do_not_run_and_the_run_claims_no_conformance(project):
    project.set("evs", reference_decoder=None)
    run = project.ctrun("evs", "--skip", "DEC/*", "--skip", "jbm/*", "--skip", "mos/*")
    assert run.code == 0
    assert {case_id.partition("/")[0] for case_id in run.cases} == {"enc"}
    assert not run.target["conformant"]
    assert run.target["statement"].endswith("A narrowed run claims no conformance.")
    assert run.record["selection"]["skip"] == ["DEC/*", "jbm/*", "mos/*"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip": "typo"}, "--skip typo matches no case"),
        ({"skip": "*"}, "--skip leaves no case"),
        ({"skip": ["dec/*", "enc/*"], "tests": "dec"}, "--skip leaves no case"),
        ({"skip": "dec/*", "globs": "dec/*f06*"}, "--skip leaves no case"),
    ],
)
def test_a_pattern_that_matches_nothing_or_everything_is_refused(demo, tmp_path, options, message):
    with pytest.raises(api.SetupError, match=message):
        api.run_evs(demo / "ctrun.toml", out=tmp_path, **options)
