template_id: mimic-iv_coag-hemorrhagic
dataset: mimic-iv
hidden_fact: true
targets:
  - {name: coagulation_hemorrhagic, label: "mimic-iv:coagulation_hemorrhagic", metric: auc}
input: {codes: "*"}
agent:
  statement: >-
    This patient was admitted to hospital 24 hours ago, and is still there.
    From the record so far, judge whether the patient has, or develops in this stay, a disorder of clotting or platelets.
