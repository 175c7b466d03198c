template_id: icu-death
dataset: any
targets:
  - {name: death, label: death_in_intensive_care, metric: auc}
input: {codes: CONCEPT//*}
agent:
  statement: This patient was admitted to intensive care 24 hours ago.
