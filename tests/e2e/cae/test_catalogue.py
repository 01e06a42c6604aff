from importlib import import_module

import pytest

from ctrun.runner.suites.cae.judges.catalogue import TESTS


@pytest.mark.parametrize("aim", TESTS)
@pytest.mark.fast
def test_each_aim_test_has_a_seeded_fault(aim):
    tests = import_module(f"tests.e2e.cae.test_{TESTS[aim].aim.use_case}")
    assert tests.FAULTS.get(aim)
