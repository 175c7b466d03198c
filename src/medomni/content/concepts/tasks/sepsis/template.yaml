template_id: sepsis
dataset: any
targets:
  - {name: sepsis, label: sepsis_in_6h, metric: auc}
input: {codes: CONCEPT//*}
agent:
  statement: This patient is in intensive care, and is not known to have sepsis.
