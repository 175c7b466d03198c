labels:
  challenge_sepsis:
    question: Has sepsis begun, or will it begin in the next 6 hours?
    exists: {codes: SEPSIS_ONSET, to: T + 6h}
    # The challenge labels every row, also in a record's last hours.
    follow_up: {until: T + 6h, observed_by: null, death: ignore}
    guard: {codes: SEPSIS_ONSET}
