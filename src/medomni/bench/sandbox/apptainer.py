"""The sandbox for clusters. It needs no image: its root is a skeleton of mount points."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from medomni.bench.sandbox import view
from medomni.bench.sandbox.base import NoSandbox, Spec
from medomni.bench.sandbox.namespaces import Launch, NamespaceBackend
from medomni.bench.sandbox.runtime import INSIDE
from medomni.core.workspace import Workspace

_ISOLATION = (
    *("--userns", "--containall", "--no-init", "--no-privs", "--no-eval", "--hostname", "sandbox"),
    *("--net", "--network", "none"),
    # A cluster's own configuration binds its shared file systems into every container.
    *("--no-mount", "bind-paths,hostfs,home,cwd,sys,tmp"),
)


class Apptainer(NamespaceBackend):
    def __init__(self, workspace: Workspace, scratch: Path, packages: Sequence[str] = ()) -> None:
        if not (program := shutil.which("apptainer")):
            raise NoSandbox(
                "Apptainer is not on the PATH. Run `module load apptainer` or "
                "`conda install -c conda-forge apptainer`."
            )
        super().__init__(workspace, scratch, packages)
        self._program, self._root = program, scratch / "root"
        view.write_settings(self._root / "etc", os.getuid(), os.getgid())
        for folder in ("proc", "dev", "tmp", "workspace", "agent", "empty", INSIDE[1:]):
            (self._root / folder).mkdir(parents=True)
        for link, target in view.LINKS.items():
            (self._root / link[1:]).symlink_to(target)
        self._fixed = {str(path): self._root / "empty" for path in self.hidden}
        for path in self.system:
            place = self._root / path.relative_to("/")
            if path.is_symlink() and path.parts[1] != "etc":
                place.symlink_to(os.readlink(path))
                continue
            if not place.exists():
                place.mkdir(parents=True)
            self._fixed = {str(path): path} | self._fixed
        # Apptainer would put the host's user here.
        self._fixed |= {f"/etc/{name}": self._root / "etc" / name for name in ("passwd", "group")}
        self._fixed |= {path: Path(path) for path in view.kernel_controls()}

    @contextmanager
    def launch(self, spec: Spec) -> Iterator[Launch]:
        own = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            for folder in ("workspace/data", "tmp", "home"):
                (own / folder).mkdir(parents=True)
            (own / "workspace" / "instruction.md").touch()
            arguments = [self._program, "--silent", "exec", *_ISOLATION, "--pwd", "/workspace"]
            arguments += _mount(own / "workspace", "/workspace") + _mount(own / "tmp", "/tmp")
            for inside, source in (self._fixed | self.shown(spec)).items():
                arguments += _mount(source, inside, "ro")
            settings = [f"{name}={value}" for name, value in view.environment(spec.limits).items()]
            arguments += [str(self._root), "/usr/bin/env", "-i", *settings]
            # No APPTAINER_BIND or other setting of the user's reaches Apptainer.
            host = {"PATH": os.environ.get("PATH", os.defpath), "APPTAINER_CONFIGDIR": str(own / "home")}
            yield Launch(arguments, host)
        finally:
            # These follow no link that the agent left, however deep or locked its folders are.
            for program in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
                subprocess.run([*program, str(own)], capture_output=True)

    def explain(self, failure: str) -> str:
        return "Apptainer must be allowed user and network namespaces; ask this machine's administrator."


def _mount(source: Path, inside: str, *options: str) -> list[str]:
    quoted = f"source={source}".replace('"', '""')
    return ["--mount", ",".join(["type=bind", f'"{quoted}"', f"destination={inside}", *options])]
