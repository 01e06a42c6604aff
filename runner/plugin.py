"""The names that a suite from another package may rely on. See docs/internals/suites.md."""

from ctrun.runner.config.suite_settings import SuiteSettings as SuiteSettings
from ctrun.runner.execution.audit import target_fields as target_fields
from ctrun.runner.execution.engine import Assignment as Assignment
from ctrun.runner.execution.engine import OpenedTarget as OpenedTarget
from ctrun.runner.execution.engine import Reuse as Reuse
from ctrun.runner.execution.exit_status import check_started as check_started
from ctrun.runner.execution.exit_status import exit_problem as exit_problem
from ctrun.runner.execution.provision import Provisioner as Provisioner
from ctrun.runner.execution.suite import Run as Run
from ctrun.runner.execution.suite import Setup as Setup
from ctrun.runner.execution.suite import Suite as Suite
from ctrun.runner.execution.suite import Summary as Summary
from ctrun.runner.results.journal import JudgedCase as JudgedCase
from ctrun.runner.results.record import CaseResult as CaseResult
from ctrun.runner.results.record import Figure as Figure
from ctrun.runner.results.record import TargetResult as TargetResult
from ctrun.runner.results.record import TestResult as TestResult
from ctrun.runner.results.wording import test_of as test_of
from ctrun.runner.vectors.cases.vector_files import VectorFiles as VectorFiles
from ctrun.runner.vectors.suite import BitExactSuite as BitExactSuite
from ctrun.runner.vectors.suite import VectorSettings as VectorSettings
from ctrun.targets.config_table import HostPath as HostPath
from ctrun.targets.errors import LabFault as LabFault
from ctrun.targets.errors import SetupError as SetupError
from ctrun.targets.job import DiskBudget as DiskBudget
from ctrun.targets.job import Job as Job
