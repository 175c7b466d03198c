patients:
  - name: coded before the night
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {at: -90d, code: DIAGNOSIS//ICD//10//I5022}
      - {at: -90d, code: DIAGNOSIS//ICD//10//I110}
    labels: {heart_failure: 1}
    shown: AGE
    hidden: [DIAGNOSIS//ICD//10//I5022, DIAGNOSIS//ICD//10//I110]
  - name: coded in ICD-9
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {at: -900d, code: DIAGNOSIS//ICD//9//4280}
    labels: {heart_failure: 1}
  - name: coded only after the night
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {at: -90d, code: DIAGNOSIS//ICD//10//I10}
      - {at: 2d, code: DIAGNOSIS//ICD//10//I5022}
    labels: {heart_failure: 0}
  - name: no diagnosis of any kind
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
    excluded_by: some diagnosis by T
