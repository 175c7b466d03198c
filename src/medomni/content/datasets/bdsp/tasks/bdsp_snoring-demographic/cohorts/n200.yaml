version: "2.0"
source: {fraction: 0.1}
anchor: {event: RECORDING_END, pick: last}
require:
  - definition: alive
converts: snore-acoustic
select: {n: 200, seed: 7}
