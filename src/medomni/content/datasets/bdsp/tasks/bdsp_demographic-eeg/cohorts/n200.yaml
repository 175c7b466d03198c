version: "2.0"
source: {fraction: 0.1}
anchor: {event: RECORDING_END, pick: first}  # A last study is known to be the last only afterwards.
require:
  - definition: alive
  - definition: described
converts: eeg-sleep-6ch-200hz-uv
select: {n: 200, seed: 7}
