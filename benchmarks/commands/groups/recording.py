"""Encoding a recording, by its length."""

import json

from benchmarks.commands.floors import Floor
from benchmarks.commands.steps import Group, Step
from medomni.studio.preview.dummy_files import Patient, write_family

FAMILY = "ecg-1lead-200hz-uv"
ENCODER, FILE = f"{FAMILY}__rhythm", "../data/ecg.edf"
READ = Floor(
    "read the recording", f"import edfio\n[signal.data for signal in edfio.read_edf('{FILE}').signals]"
)
GATEWAY = "opened(perception.gateway.core:Gateway(workspace, Path('../data')))"
REQUEST, HEALTHY = {"encoder_id": ENCODER, "path": "ecg.edf"}, '"healthy":true'


def prepare(folder, workspace, seconds, seed):
    write_family(FAMILY, folder / "data/ecg", Patient(seed), seconds)


GROUP = Group(
    "a generated ECG of up to a night, and the encoder `rhythm`. A server's first answer is that "
    "encoding. `family-samples` generates one sample of the same length. The peer runs in `gateway`.",
    "{:,} s",
    (300, 2_880, 28_800),
    prepare,
    (
        Step(
            "medomni perception encode",
            f"{FILE} --encoder {ENCODER}",
            f"perception.api:encode('{FILE}', '{ENCODER}')",
            READ,
        ),
        Step(
            "medomni perception check",
            f"{ENCODER} --sample {FILE}",
            f"perception.check:check_encoder(workspace, '{ENCODER}', Path('{FILE}'))",
            READ,
        ),
        Step(
            "medomni perception up",
            "--data-root ../data --port 0",
            f"perception.gateway.up:serve({GATEWAY}, '127.0.0.1', 0, lambda url: print(url, flush=True))",
            READ,
            question=json.dumps({"path": "/encode", "body": REQUEST, "expect": HEALTHY}),
        ),
        Step(
            "medomni perception mcp",
            "--data-root ../data",
            f"perception.gateway.tools:create_tools({GATEWAY}).run()",
            READ,
            question=json.dumps({"tool": {"name": "encode", "arguments": REQUEST}, "expect": HEALTHY}),
        ),
        Step(
            "medomni studio encoder-demo",
            f"{ENCODER} --file {FILE}",
            f"studio.assets.encoder_demo:EncoderDemo(Path('{FILE}')).run(workspace, '{ENCODER}')",
            READ,
        ),
        Step(
            "medomni studio family-samples",
            f"{FAMILY} --count 1 --seconds $size",
            f"studio.assets.family_samples:FamilySamples(count=1, seconds=$size).run(workspace, '{FAMILY}')",
            READ,
        ),
    ),
)
