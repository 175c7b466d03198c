version: "1.0"
anchor: {event: ANAESTHESIA_END}
input: {codes: "*"}  # Tables only.
select: {n: all, sample: 200, seed: 7}
# Models learn from the other departments.
split: {by: department, test: [Thoracic surgery]}
attributes:
  department: {codes: CASE//department//*}
