import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import distributed


@dataclass
class Cluster:
    address: str
    client: distributed.Client
    workers: list[subprocess.Popen]

    def tasks_run(self):
        """After the `with` block, its `.data` lists the tasks that workers ran in it."""
        return distributed.get_task_stream(self.client)

    def kill_a_worker(self):
        """With SIGKILL, and for good: the other worker must finish."""
        self.workers[0].kill()


@contextmanager
def running_cluster(folder):
    folder.mkdir()
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **options) as local:
        command = [sys.executable, "-m", "dask", "worker", local.scheduler_address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--memory-limit", "0", "--local-directory", folder]
        # Another working folder, as on a real cluster.
        workers = [subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with distributed.Client(local, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=300)
                yield Cluster(local.scheduler_address, client, workers)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
