template_id: time-to-death
dataset: any
targets:
  - {name: death, label: time_to_death_in_intensive_care, metric: concordance}
input: {codes: CONCEPT//*}
agent:
  statement: This patient was admitted to intensive care 24 hours ago.
