template_id: mimic-iv_ckd-staging
dataset: mimic-iv
hidden_fact: true
targets:
  - {name: lab_ckd, label: "mimic-iv:lab_ckd", metric: auc}
input:
  codes: "*"
  families:
    - cxr-radiograph-2d
    - ecg-12lead-500hz-mv
agent:
  statement: >-
    This patient has just left hospital. The kidney tests, and diagnoses and treatments that name
    the kidney, are withheld. From the rest, judge whether the patient has chronic kidney disease.
