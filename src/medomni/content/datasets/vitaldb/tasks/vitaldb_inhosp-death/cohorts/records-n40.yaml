version: "2.0"
anchor: {event: ANAESTHESIA_END}
input: {codes: "*"}  # Tables only.
select: {n: 40, seed: 7}
