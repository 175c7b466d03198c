"""An agent's atoms on a cluster: the run keeps the ledger, and workers make the attempts."""
