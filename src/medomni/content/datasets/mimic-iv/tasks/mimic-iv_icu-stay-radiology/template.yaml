template_id: mimic-iv_icu-stay-radiology
dataset: mimic-iv
targets:
  - {name: icu_admission, label: "mimic-iv:icu_admission", metric: auc}
  - {name: in_hospital_death, label: "mimic-iv:in_hospital_death", metric: auc}
input:
  codes: "*"
  families:
    - cxr-radiograph-2d
    - ecg-12lead-500hz-mv
    - clinical-free-text
exclude:
  # A move to intensive care can be entered before the unit records the patient's arrival.
  if_present: [TRANSFER_TO//admit//*, TRANSFER_TO//transfer//*, ORDER_DETAIL//Admit to, ORDER_DETAIL//Transfer to]
agent:
  statement: >-
    This patient was admitted to hospital 6 hours ago, is on a ward, and has not been in intensive care in this stay.
    From the record, its radiographs and their reports, judge how the stay will go.
