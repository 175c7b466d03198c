"""Downloads from a loopback server, by the number of files and bytes."""

import os
import random
import shutil
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from benchmarks.commands.floors import Floor, copy, parse_csv
from benchmarks.commands.steps import Group, Step
from medomni.perception.scaffold import new_encoder
from medomni.studio.data import connect
from medomni.studio.meds_dev.download import MIRROR
from tests.studio.meds_dev.publisher import Publisher

FILE_BYTES, RELEASE = 200_000, "/files/vitaldb/1.0.0/"
_GET = f"""
import os, shutil, ssl, tempfile, urllib.request
context = ssl.create_default_context()
def get(path):
    return urllib.request.urlopen(os.environ['{MIRROR}'] + path, context=context)
def save(path):
    shutil.copyfileobj(get(path), tempfile.NamedTemporaryFile(dir='.', delete=False))
"""
_EACH = (
    f"for line in get('{RELEASE}SHA256SUMS.txt').readlines(): save('{RELEASE}' + line.decode().split()[1])"
)


def _with_tls(server, folder):
    """Weights come only over https. Returns the certificate, which only this group's processes trust."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=loopback -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.url = server.url.replace("http:", "https:")
    return certificate


@contextmanager
def prepare(folder, workspace, files, seed):
    tables = shutil.copytree(
        Path(os.environ["MEDOMNI_TEST_DATA"], "vitaldb"), folder / "tables", copy_function=shutil.copyfile
    )
    tables.chmod(0o700)
    cases = tables / "clinical_data.csv"
    cases.write_bytes(b"".join(cases.read_bytes().splitlines(keepends=True)[: files + 1]))
    connect(workspace, "vitaldb", tables)
    rng = random.Random(seed)
    recordings = {f"vital_files/{number:04}.vital": rng.randbytes(FILE_BYTES) for number in range(files)}
    server = Publisher()
    certificate = _with_tls(server, folder)
    server.publish(RELEASE, recordings)
    server.files["/model.bin"] = b"".join(recordings.values())
    with (new_encoder(workspace, "weighty", "abp-waveform-125hz-mmhg") / "card.yaml").open("a") as card:
        card.write(f"weights: {{uri: '{server.url}/model.bin'}}\n")
    settings = {MIRROR: server.url, "SSL_CERT_FILE": str(certificate), "no_proxy": "127.0.0.1"}
    with server, patch.dict(os.environ, settings):
        yield


GROUP = Group(
    f"VitalDB's cases, with a file of {FILE_BYTES // 1000} kB for each, and weights of as many bytes in "
    "all. They come over TLS from a Python server on loopback, which shares the cores. `perception image` "
    "only writes the build files: building them is the engine's work, and is not timed.",
    "{:,} files",
    (10, 50, 500),
    prepare,
    (
        Step(
            "medomni studio download-list",
            "vitaldb",
            "studio.preview.downloads:DownloadList().run(workspace, 'vitaldb')",
            parse_csv("the cases", "../tables/clinical_data.csv"),
        ),
        Step(
            "medomni studio data fetch",
            "vitaldb --recordings",
            "studio.meds_dev.fetch:fetch_dataset(workspace, 'vitaldb', recordings=True)",
            Floor("download the files", _GET + _EACH),
        ),
        Step(
            "medomni perception fetch",
            "weighty",
            "perception.api:fetch_weights('weighty')",
            Floor("download the weights", _GET + "save('/model.bin')"),
        ),
        Step(
            "medomni perception image",
            "weighty --out image$n",
            "perception.image:write_image_context(workspace, 'weighty', Path('image$n'))",
            copy("the build files", "image1"),
        ),
    ),
)
