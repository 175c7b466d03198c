template_id: mimic-iv_acute-renal-hospital
dataset: mimic-iv
hidden_fact: true
targets:
  - {name: acute_renal_failure, label: "mimic-iv:acute_renal_failure", metric: auc}
input: {codes: "*"}
agent:
  statement: >-
    This patient was admitted to hospital 24 hours ago, and is still there.
    From the record so far, judge whether the kidneys fail acutely during this stay.
