version: "1.0"
anchor: {event: SURGERY_END}
input: {codes: "*"}  # Tables only.
select: {n: 40, seed: 7}
