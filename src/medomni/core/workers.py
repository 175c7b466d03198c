"""What a cluster's workers and the code that hands them work both know."""

from contextvars import ContextVar

from medomni.core.errors import MedOmniError

is_worker = ContextVar("is_worker", default=False)  # A worker must not hand its work back to the cluster.


class ClusterError(MedOmniError):
    """The cluster failed, and not the work: the same command can succeed later."""
