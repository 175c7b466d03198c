labels:
  acidosis:
    question: Will the pH of this baby's umbilical artery be under 7.15?
    value: {codes: BIRTH//ph, from: T, op: "<", x: 7.15}
    follow_up: {until: T + 1h, death: ignore}
    guard: {codes: BIRTH//*}
