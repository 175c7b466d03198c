version: "1.0"
anchor: {event: CTG_END}
converts: ctg-fhr-uc-4hz
select: {n: all, sample: 200, seed: 7}
split: {folds: 5}
