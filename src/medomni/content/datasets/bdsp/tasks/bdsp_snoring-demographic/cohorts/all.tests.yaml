patients:
  - name: at every threshold
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {at: 8h, code: SLEEP//ahi, value: 30}
      - {at: 8h, code: SLEEP//efficiency, value: 0.8}
      - {at: 8h, code: SLEEP//rem_fraction, value: 0.15}
      - {at: 8h, code: SLEEP//n3_fraction, value: 0.1}
      - {at: 8h, code: SLEEP//arousal_index, value: 15}
      - {at: 8h, code: SLEEP//limb_index, value: 15}
      - {at: -90d, code: DIAGNOSIS//ICD//10//G4733}
      - {at: -90d, code: DIAGNOSIS//ICD//9//32723}
      - {at: -90d, code: DIAGNOSIS//ICD//10//I10}
      - {at: 8h, code: STUDY_TYPE//Split night}
    labels:
      osa_severity_ahi: 3
      low_sleep_efficiency: 0
      reduced_rem: 0
      reduced_n3: 0
      high_arousal_index: 1
      frequent_limb_movements: 1
    shown: AGE
    hidden:
      - SLEEP//ahi
      - STUDY_TYPE//Split night
      - DIAGNOSIS//ICD//10//G4733
      - DIAGNOSIS//ICD//9//32723
      - DIAGNOSIS//ICD//10//I10
  - name: just under every threshold
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {at: 8h, code: SLEEP//ahi, value: 4.9}
      - {at: 8h, code: SLEEP//efficiency, value: 0.79}
      - {at: 8h, code: SLEEP//rem_fraction, value: 0.14}
      - {at: 8h, code: SLEEP//n3_fraction, value: 0.09}
      - {at: 8h, code: SLEEP//arousal_index, value: 14.9}
      - {at: 8h, code: SLEEP//limb_index, value: 14.9}
    labels:
      osa_severity_ahi: 0
      low_sleep_efficiency: 1
      reduced_rem: 1
      reduced_n3: 1
      high_arousal_index: 0
      frequent_limb_movements: 0
  - name: only an earlier night was scored
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {at: -300d, code: RECORDING_END, visit: 2}
      - {at: -300d, code: SLEEP//ahi, value: 40, visit: 2}
    excluded_by: osa_severity_ahi is observed
