version: "2.0"
anchor: {event: VISIT, plus: 14d}  # When home monitoring has ended.
converts: ecg-12lead-500hz-mv
select: {n: 20, seed: 7}
