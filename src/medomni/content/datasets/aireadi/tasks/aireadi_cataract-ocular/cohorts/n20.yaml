version: "2.0"
anchor: {event: VISIT, plus: 14d}  # When home monitoring has ended.
converts: fundus-photography-2d
select: {n: 20, seed: 7}
