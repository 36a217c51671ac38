"""Run many jobs on local processes or on a Dask cluster, with the same results on either."""

from bidhall_workers.failure import Failure
from bidhall_workers.pool import Workers

__all__ = ["Failure", "Workers"]
