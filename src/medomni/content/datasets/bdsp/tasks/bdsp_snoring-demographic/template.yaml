template_id: bdsp_snoring-demographic
dataset: bdsp
hidden_fact: true
targets:
  - {name: osa_severity_ahi, label: "bdsp:osa_severity_ahi", metric: qwk}
  - {name: low_sleep_efficiency, label: "bdsp:low_sleep_efficiency", metric: auc}
  - {name: reduced_rem, label: "bdsp:reduced_rem", metric: auc}
  - {name: reduced_n3, label: "bdsp:reduced_n3", metric: auc}
  - {name: high_arousal_index, label: "bdsp:high_arousal_index", metric: auc}
  - {name: frequent_limb_movements, label: "bdsp:frequent_limb_movements", metric: auc}
input:
  codes: [AGE, RECORDING_*]
  if_present: [GENDER//*, RACE//*]
  families: snore-acoustic
  last:  # This night, and no earlier one.
    snore-acoustic: 20h
agent:
  statement: >-
    This patient's overnight sleep study has just ended. From the sound of snoring, and age, sex and race, judge
    how the night was scored. The scorer's marks and all other signals are withheld.
