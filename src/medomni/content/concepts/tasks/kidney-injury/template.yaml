template_id: kidney-injury
dataset: any
targets:
  - {name: kidney_injury, label: kidney_injury_in_6h, metric: auc}
input: {codes: CONCEPT//*}
agent:
  statement: This patient is in intensive care, and has no known acute kidney injury.
