version: "1.0"
anchor: {event: ANAESTHESIA_END}
input: {codes: "*"}  # Tables only.
select: {n: all, sample: 40, seed: 7}
split: {folds: 5}
attributes:
  department: {codes: CASE//department//*}
