template_id: next-creatinine
dataset: any
targets:
  - {name: creatinine, label: next_day_creatinine, metric: mae}
input: {codes: CONCEPT//*}
agent:
  statement: This patient was admitted to intensive care 24 hours ago.
