"""Choosing between this machine and a cluster."""

from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.execution.extras import require


def open_compute(jobs: int | None, scheduler: str | None) -> Compute:
    if scheduler is None:
        return Compute(jobs)
    require("distributed", "cluster", "--scheduler")
    from ctrun.runner.execution.compute.cluster import Cluster

    return Cluster(jobs, scheduler)
