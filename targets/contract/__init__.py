"""The tests that a kind of target must pass. They need pytest; ctrun itself never imports them.

Subclass `TargetContract` in a test file, and `ShellContract` too if the kind has a shell.
"""

import pytest

pytest.register_assert_rewrite(f"{__name__}.any_target", f"{__name__}.with_shell")

from ctrun.targets.contract.any_target import TargetContract  # noqa: E402
from ctrun.targets.contract.with_shell import ShellContract  # noqa: E402

__all__ = ["ShellContract", "TargetContract"]
