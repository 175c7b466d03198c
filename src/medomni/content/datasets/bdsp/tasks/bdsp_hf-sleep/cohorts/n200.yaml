version: "2.0"
source: {fraction: 0.1}
anchor: {event: RECORDING_END, pick: last}
require:
  - definition: alive
  - definition: has_diagnoses
converts: [ecg-1lead-200hz-uv, spo2-series-10hz-pct, resp-flow]
select: {n: 200, seed: 7}
