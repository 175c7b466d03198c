version: "1.0"
anchor: {event: SURGERY_END}
input: {codes: "*"}  # Tables only.
select: {n: 200, seed: 7}
