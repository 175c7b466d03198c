template_id: remaining-stay
dataset: any
targets:
  - {name: hours_left, label: hours_left_in_intensive_care, metric: mae}
input: {codes: CONCEPT//*}
agent:
  statement: This patient is in intensive care.
