patients:
  - name: coded in this stay
    events:
      - &admitted {at: 0h, code: HOSPITAL_ADMISSION//URGENT//ED}
      - {at: 3h, occurred: 1h, code: ED_VITAL//sbp, value: 205}
      - {at: 25h, occurred: 23h, code: LAB//50983//mEq/L, value: 131}
      - &discharged {at: 96h, code: HOSPITAL_DISCHARGE//HOME}
      - {at: 96h, code: DIAGNOSIS//ICD//10//I639}
    labels: {cerebral_infarction: 1}
    shown: ED_VITAL//sbp
    hidden: [LAB//50983//mEq/L, HOSPITAL_DISCHARGE//HOME, DIAGNOSIS//ICD//10//I639]
  - name: coded in ICD-9
    events: [*admitted, *discharged, {at: 96h, code: DIAGNOSIS//ICD//9//43411}]
    labels: {cerebral_infarction: 1}
  - name: a narrowed carotid artery, without infarction
    events:
      - *admitted
      - {at: 5h, code: LAB//229641//UNK, description: Stroke NCP - Consults (Care Plans)}
      - *discharged
      - {at: 96h, code: DIAGNOSIS//ICD//9//43310}
    labels: {cerebral_infarction: 0}
    hidden: LAB//229641//UNK
  - name: coded only in a later stay
    events:
      - *admitted
      - *discharged
      - {at: 96h, code: DIAGNOSIS//ICD//10//J189}
      - {at: 30d, code: HOSPITAL_ADMISSION//URGENT//ED, visit: 2}
      - {at: 33d, code: DIAGNOSIS//ICD//10//I639, visit: 2}
    labels: {cerebral_infarction: 0}
  - name: home before T
    events: [*admitted, {at: 20h, code: HOSPITAL_DISCHARGE//HOME}]
    excluded_by: not discharged by T
  - name: stay never coded
    events: [*admitted, *discharged]
    excluded_by: is observed
