version: "2.0"
anchor: {event: VISIT, plus: 14d}  # When home monitoring has ended.
converts: cgm-5min-mgdl
select: {n: 200, seed: 7}
