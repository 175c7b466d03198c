"""A running sandbox as one of Harbor's environments. Import it only in `bare_environment`."""

import io
import shlex
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities
from harbor.models.task.config import EnvironmentConfig, NetworkMode, NetworkPolicy
from harbor.models.trial.paths import TrialPaths

from medomni.bench.sandbox.base import Sandbox

_KEEP_BYTES = 1 << 20
_MAX_DOWNLOAD_BYTES = 32 << 20


class SandboxEnvironment(BaseEnvironment):  # type: ignore[misc]
    capabilities = EnvironmentCapabilities(disable_internet=True)

    def __init__(self, sandbox: Sandbox, atom: Path, logs: Path) -> None:
        self._sandbox, self._overlay = sandbox, dict[str, str]()
        super().__init__(
            environment_dir=atom / "environment",
            environment_name=atom.name,
            session_id=logs.name,
            trial_paths=TrialPaths(logs),
            task_env_config=EnvironmentConfig(),
            network_policy=NetworkPolicy(network_mode=NetworkMode.NO_NETWORK),
        )

    @staticmethod
    def type() -> str:
        return "medomni"

    def _validate_definition(self) -> None:
        """Harbor declares this abstract, for each environment to give. An atom needs no image."""

    @contextmanager
    def scoped_exec_env(self, env: dict[str, str]) -> Iterator[None]:
        """Variables that win over each command's own. Harbor has no public way to read them back."""
        before, self._overlay = self._overlay, self._overlay | env
        try:
            yield
        finally:
            self._overlay = before

    async def start(self, force_build: bool) -> None:
        """The runner starts the sandbox."""

    async def stop(self, delete: bool) -> None:
        """The runner stops it."""

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        script = f"cd {shlex.quote(cwd)} || exit\n{command}" if cwd else command
        done = await self._sandbox.exec(
            ["bash", "-c", script], env=(env or {}) | self._overlay, timeout=timeout_sec, keep=_KEEP_BYTES
        )
        stdout, stderr = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
        return ExecResult(stdout=stdout, stderr=stderr, return_code=124 if done.code is None else done.code)

    async def _transfer(self, script: str, path: str, stdin: bytes = b"") -> bytes:
        arguments = ["bash", "-c", script, "transfer", path]
        done = await self._sandbox.exec(arguments, stdin=stdin, timeout=120, keep=_MAX_DOWNLOAD_BYTES)
        if done.code != 0 or len(done.stdout) >= _MAX_DOWNLOAD_BYTES:
            raise RuntimeError(
                f"Could not copy {path}: {done.stderr.decode(errors='replace') or 'too large'}"
            )
        return done.stdout

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        await self._transfer(
            'mkdir -p "$(dirname "$1")" && cat > "$1"', target_path, Path(source_path).read_bytes()
        )

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            archive.add(source_dir, ".")
        await self._transfer('mkdir -p "$1" && tar -x --no-same-owner -C "$1"', target_dir, packed.getvalue())

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        Path(target_path).parent.mkdir(parents=True, exist_ok=True)
        Path(target_path).write_bytes(await self._transfer('cat -- "$1"', source_path))

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        packed = io.BytesIO(await self._transfer('tar -c -C "$1" .', source_dir))
        with tarfile.open(fileobj=packed, mode="r:") as archive:
            plain = [
                member for member in archive if member.isdir() or (member.isreg() and not member.issparse())
            ]
            archive.extractall(target_dir, plain, filter="data")
