"""The sandbox's Python, put together from this interpreter and the packages chosen for it.

It is one folder of hard links (or copies) in the cache, so one mount shows it and nothing beside it.
"""

import glob
import json
import os
import py_compile
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from medomni.bench.sandbox.packages import gather, pinned
from medomni.core.errors import MedOmniError
from medomni.core.files import file_sha256
from medomni.core.storage.cache import Cache
from medomni.core.workspace import Workspace

INSIDE = "/opt/python"

_GUEST = Path(__file__).with_name("guest.py")
_NOT_STDLIB = ("site-packages", "dist-packages", "sitecustomize.py", "test", "idlelib", "config-")
_SYSTEM_LIBRARIES = ("/lib", "/usr/lib")


def runtime(workspace: Workspace, packages: Sequence[str] = ()) -> Path:
    cache = Cache(workspace)

    def list_versions(folder: Path) -> None:
        (folder / "versions").write_text("\n".join(pinned(packages)))

    # Reading metadata is slow, and its folders' names tell when an install has changed the answer.
    installed = [sorted(glob.glob("*-info", root_dir=folder)) for folder in sys.path if folder]
    versions = (cache.folder("sandbox-pins", [packages, installed], list_versions) / "versions").read_text()
    settings = [
        sys.version,
        sys.base_prefix,
        sys.prefix,
        versions,
        file_sha256(_GUEST),
        file_sha256(Path(__file__)),
    ]
    return cache.folder(
        "sandbox-runtime",
        settings,
        lambda folder: _assemble(folder, gather(workspace, packages)),
        sealed=False,
    )


def _link(source: str | Path, target: str | Path) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
        for entry in os.scandir(source):
            if not entry.name.endswith((".opt-1.pyc", ".opt-2.pyc")):
                _link(entry.path, os.path.join(target, entry.name))
        return
    try:
        os.link(os.path.realpath(source) if os.path.islink(source) else source, target)
    except (FileExistsError, FileNotFoundError):
        pass
    except OSError:  # Another file system, or another user's file.
        shutil.copy2(source, target)


def _assemble(folder: Path, needed: Iterable[metadata.Distribution]) -> None:
    stdlib = Path(sysconfig.get_path("stdlib"))
    library = folder / sys.platlibdir / stdlib.name
    packages = library / "site-packages"
    for made in (packages, folder / "bin", folder / "native"):
        made.mkdir(parents=True)
    for path in stdlib.iterdir():
        if not path.name.startswith(_NOT_STDLIB):
            _link(path, library / path.name)
    # Debian's Python looks for no folder of this name by itself.
    (library / "sitecustomize.py").write_text(
        "import os, site\nsite.addsitedir(os.path.join(os.path.dirname(__file__), 'site-packages'))\n"
    )
    _link_interpreter(folder, stdlib)
    for distribution in needed:
        _link_distribution(distribution, packages, folder / "bin")
    py_compile.compile(str(_GUEST), str(folder / "guest.pyc"), "guest.py", doraise=True)
    if not (packages / "pandas" / "__pycache__").exists():
        # Installed with no bytecode, which a read-only folder would compile again at every import.
        warm = [str(folder / "bin" / "python"), "-I", "-c", "import pandas, scipy.signal, scipy.stats, wfdb"]
        subprocess.run(warm, env={"LD_LIBRARY_PATH": str(folder / "native")}, capture_output=True)


def _link_interpreter(folder: Path, stdlib: Path) -> None:
    executable = Path(sys.executable).resolve()
    _link(executable, folder / "bin" / "python3")
    (folder / "bin" / "python").symlink_to("python3")
    beside = stdlib.parent
    if not str(beside).startswith(_SYSTEM_LIBRARIES):  # Conda's extensions find these by a relative path.
        for path in beside.glob("*.so*"):
            _link(path, folder / sys.platlibdir / path.name)
    modules = sorted((stdlib / "lib-dynload").glob("*.so"))
    listing = subprocess.run(["ldd", executable, *modules], capture_output=True, text=True).stdout
    for name, found in set(re.findall(r"(\S+) => (/.+) \(0x", listing)):
        relative = Path(found).resolve().parent == beside.resolve() and not name.startswith("libpython")
        if not relative and not found.startswith(_SYSTEM_LIBRARIES):
            _link(found, folder / "native" / name)


def _link_distribution(distribution: metadata.Distribution, packages: Path, scripts: Path) -> None:
    source = str(distribution.locate_file(""))
    listed = (
        line.rsplit(",", 2)[0].strip('"') for line in (distribution.read_text("RECORD") or "").splitlines()
    )
    names = {path.partition("/")[0] for path in listed} or (
        distribution.read_text("top_level.txt") or ""
    ).split()
    if json.loads(distribution.read_text("direct_url.json") or "{}").get("dir_info", {}).get("editable"):
        raise MedOmniError(f"{distribution.name} is installed editable. Install it plainly, or use `mount`.")
    for name in names:
        if name not in ("", "..", "__pycache__") and not name.endswith(".pth"):
            _link(os.path.join(source, name), packages / name)
    for point in distribution.entry_points.select(group="console_scripts"):
        script = scripts / point.name
        if not script.exists():
            call = f"import sys, {point.module}\nsys.exit(sys.modules[{point.module!r}].{point.attr}())\n"
            script.write_text(f"#!{INSIDE}/bin/python\n{call}")
            script.chmod(0o755)
