"""A real PostgreSQL server that listens only on a Unix socket of its own."""

import csv
import gzip
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest

PASSWORD = "s3cret-word"


def _programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("needs PostgreSQL: run scripts/install_postgresql.sh")
    return Path(found).resolve().parent


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Server:
    """`owner` may do anything. `reader` needs PASSWORD, and may do what it is granted."""

    folder: Path

    def url(self, database, user="owner"):
        return f"postgresql://{user}@/{database}?host={quote(str(self.folder))}&port=5432"

    def run(self, database, *commands, rows=None):
        arguments = [part for command in commands for part in ("-c", command)]
        command = [_programs() / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.url(database), *arguments]
        done = subprocess.run(command, input=rows, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def load(self, database, schema, path, kind):
        """A CSV file as a table. `kind` gives a column's type from its name and its values."""
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
            text = file.read()
        names, *rows = csv.reader(text.splitlines(keepends=True))
        table = f"{quoted(schema)}.{quoted(path.name.partition('.')[0])}"
        columns = (f"{quoted(n)} {kind(n, {row[i] for row in rows} - {''})}" for i, n in enumerate(names))
        self.run(
            database,
            f"CREATE SCHEMA IF NOT EXISTS {quoted(schema)}; CREATE TABLE {table} ({', '.join(columns)})",
            f"COPY {table} FROM STDIN (FORMAT csv, HEADER, FORCE_NULL ({', '.join(map(quoted, names))}))",
            rows=text,
        )


@contextmanager
def running_server():
    programs = _programs()
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    # Not under pytest's folder, which others cannot enter and whose path is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="pg") as name:
        folder, data = Path(name), Path(name, "data")
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", data, *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "owner", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        (data / "pg_hba.conf").write_text("local all owner trust\nlocal all all scram-sha-256\n")
        options = f"-k {folder} -p 5432 -c listen_addresses= -c fsync=off -c autovacuum=off"
        run("pg_ctl", "-l", folder / "log", "-o", options, "start")
        try:
            server = Server(folder)
            server.run("postgres", f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'")
            yield server
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
