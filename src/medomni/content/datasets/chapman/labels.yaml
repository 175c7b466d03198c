labels:
  atrial_fibrillation:
    question: Does this ECG show atrial fibrillation? Flutter does not count.
    value: {codes: READING//atrial_fibrillation, from: T, op: ">=", x: 1}
    follow_up: {until: T + 1d, death: ignore}
    guard: {codes: READING//*}
