"""Sets up what the tests of Harbor, Apptainer and the Docker compose files need, in .harbor/.

Run it with the project's own Python. What this machine cannot get is named, and its tests are skipped;
with --strict that is an error. --pin rewrites constraints-harbor.txt.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / ".harbor"
ENV, TOOLS, PYTHON = FOLDER / "env", FOLDER / "tools", FOLDER / "python"
CONSTRAINTS = ROOT / "constraints-harbor.txt"
REQUIREMENTS = ("-e", str(ROOT), "harbor", "mini-swe-agent")
PROGRAMS = {"apptainer": "apptainer=1.4", "docker-compose": "docker-compose"}


def succeeds(*command: object, **options: object) -> bool:
    return subprocess.run(list(map(str, command)), **options).returncode == 0


def uv(*arguments: object, **options: object) -> bool:
    environment = {"UV_SYSTEM_CERTS": "1"} | os.environ
    return succeeds(sys.executable, "-m", "uv", "--quiet", *arguments, env=environment, **options)


def from_conda_forge(prefix: Path, *packages: str) -> bool:
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    channel = ("--override-channels", "-c", "conda-forge")
    return bool(conda) and succeeds(conda, "create", "-q", "-y", "-p", prefix, *channel, *packages)


def find_python() -> Path | None:
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [sys.executable, shutil.which("python3.12"), *pyenv.glob("versions/3.12*/bin/python")]
    candidates += Path.home().glob(".local/share/uv/python/cpython-3.12*/bin/python3")
    check = "import sys; sys.exit(sys.version_info[:2] != (3, 12))"
    for candidate in filter(None, [*candidates, shutil.which("python", path=PYTHON / "bin")]):
        if succeeds(candidate, "-c", check, capture_output=True):
            return Path(candidate)
    return PYTHON / "bin" / "python" if from_conda_forge(PYTHON, "python=3.12") else None


def set_up_harbor(pin: bool) -> str | None:
    stamp = ENV / "stamp"
    if not pin and stamp.exists() and stamp.read_text() == wanted_stamp():
        return None
    if not (python := find_python()):
        return (
            "Harbor needs Python 3.12, and there is none here. Install one, as by `uv python install 3.12`."
        )
    print("Installing Harbor, which takes about 1 GB...", flush=True)
    target = ("--python", ENV / "bin" / "python")
    pins = () if pin else ("--constraints", CONSTRAINTS)
    if not uv("venv", "--clear" if pin else "--allow-existing", "--python", python, ENV):
        return f"No environment could be made from {python}."
    if not uv("pip", "install", *target, "--compile-bytecode", *pins, *REQUIREMENTS):
        return "Harbor could not be installed; the reason is above."
    if pin:
        freeze = [sys.executable, "-m", "uv", "pip", "freeze", "--exclude-editable", *target]
        CONSTRAINTS.write_bytes(subprocess.run(freeze, stdout=subprocess.PIPE, check=True).stdout)
    stamp.write_text(wanted_stamp())
    return None


def wanted_stamp() -> str:
    inputs = bytes(ROOT) + CONSTRAINTS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    return hashlib.sha256(inputs).hexdigest()


def set_up_programs() -> str | None:
    path = f"{TOOLS / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"
    missing = [program for program in PROGRAMS if not shutil.which(program, path=path)]
    if missing and not from_conda_forge(TOOLS, *map(PROGRAMS.get, missing)):
        return f"Missing: {', '.join(missing)}. Install them, or micromamba to get them from conda-forge."
    return None


def set_up_tmux() -> str | None:
    if Path("/usr/bin/tmux").exists():
        return None
    sudo = () if os.getuid() == 0 else ("sudo", "-n")
    if shutil.which("apt-get") and (not sudo or shutil.which("sudo")):
        succeeds(*sudo, "apt-get", "update", "-qq")
        if succeeds(*sudo, "apt-get", "install", "-y", "-qq", "tmux"):
            return None
    return "terminus-2 needs tmux. Run `sudo apt-get install tmux`."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strict", action="store_true")
    parser.add_argument("--pin", action="store_true")
    arguments = parser.parse_args()
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / ".gitignore").write_text("*\n")
    problems = list(filter(None, (set_up_harbor(arguments.pin), set_up_programs(), set_up_tmux())))
    for problem in problems:
        print(f"{problem} The tests that need it will be skipped.", file=sys.stderr)
    sys.exit(bool(problems) and arguments.strict)


if __name__ == "__main__":
    main()
