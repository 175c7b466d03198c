template_id: mimic-iv_hf
dataset: mimic-iv
hidden_fact: true
targets:
  - {name: heart_failure, label: "mimic-iv:heart_failure", metric: auc}
input: {codes: "*"}
agent:
  statement: >-
    This patient was admitted to hospital 24 hours ago, and is still there.
    From the record so far, judge whether the patient has, or develops in this stay, heart failure.
