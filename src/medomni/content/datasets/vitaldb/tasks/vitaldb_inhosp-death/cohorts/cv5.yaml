# Everyone, with the recordings if the copy has them.
version: "1.0"
anchor: {event: ANAESTHESIA_END}
select: {n: all, sample: 200, seed: 7}
split: {folds: 5}
