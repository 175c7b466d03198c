patients:
  - name: coded before the night
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {at: -90d, code: DIAGNOSIS//ICD//10//F331}
      - {at: -90d, code: DIAGNOSIS//ICD//10//F341}
    labels: {depressive_disorders: 1}
    shown: AGE
    hidden: [DIAGNOSIS//ICD//10//F331, DIAGNOSIS//ICD//10//F341]
  - name: coded in ICD-9
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {at: -900d, code: DIAGNOSIS//ICD//9//311}
    labels: {depressive_disorders: 1}
  - name: coded only after the night
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {at: -90d, code: DIAGNOSIS//ICD//10//I10}
      - {at: 2d, code: DIAGNOSIS//ICD//10//F331}
    labels: {depressive_disorders: 0}
  - name: no diagnosis of any kind
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
    excluded_by: some diagnosis by T
