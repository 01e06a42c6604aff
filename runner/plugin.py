"""The names that a suite from another package may rely on. See docs/internals/suites.md."""

__all__ = [
    *("BitExactSuite", "VectorFiles", "VectorSettings"),
    *("Suite", "SuiteSettings", "Setup", "Run", "Summary"),
    *("Assignment", "OpenedTarget", "JudgedCase", "Reuse", "Provisioner", "target_fields"),
    *("CaseResult", "Figure", "TestResult", "TargetResult"),
]
