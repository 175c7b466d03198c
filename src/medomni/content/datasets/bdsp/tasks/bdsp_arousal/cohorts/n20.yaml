version: "2.0"
source: {fraction: 0.1}
anchor: {event: RECORDING_END, pick: last}
require:
  - definition: alive
converts: [eeg-sleep-6ch-200hz-uv, eog-2ch-200hz-uv, emg-chin-200hz-uv]
select: {n: 20, seed: 7}
