version: "2.0"
source: {fraction: 0.1}
anchor: {event: RECORDING_END, pick: last}
require:
  - definition: alive
converts: [snore-acoustic, resp-flow, spo2-series-10hz-pct]
select: {n: 200, seed: 7}
