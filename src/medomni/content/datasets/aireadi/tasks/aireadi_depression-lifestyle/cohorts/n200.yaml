version: "2.0"
anchor: {event: VISIT, plus: 14d}  # When home monitoring has ended.
converts: wearable-hr-1min-bpm
select: {n: 200, seed: 7}
