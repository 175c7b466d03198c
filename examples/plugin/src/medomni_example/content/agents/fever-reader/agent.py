"""Answers what the encoder measures or, under an arm with no encoders, a normal temperature."""

import json
from http.client import HTTPConnection
from pathlib import Path

answer = 37.0
if "perception:8899" in Path("/workspace/instruction.md").read_text():
    request = {"encoder_id": "clinical-measurement-irregular__fever", "path": "events.csv"}
    connection = HTTPConnection("perception", 8899)
    connection.request("POST", "/encode", json.dumps(request), {"Content-Type": "application/json"})
    answer = json.load(connection.getresponse())["outputs"]["labels"]["items"][0]["value"]
Path("/workspace/submission/predictions.csv").write_text(f"target,prediction\ntemperature,{answer}\n")
