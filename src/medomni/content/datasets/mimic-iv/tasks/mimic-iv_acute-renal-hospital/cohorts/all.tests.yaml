patients:
  - name: coded in this stay
    events:
      - &admitted {at: 0h, code: HOSPITAL_ADMISSION//URGENT//ED}
      - {at: 3h, occurred: 1h, code: LAB//50912//mg/dL, value: 2.4}
      - {at: 9h, code: ORDER//General Care//Dialysis//New}
      - {at: 25h, occurred: 23h, code: LAB//50983//mEq/L, value: 131}
      - &discharged {at: 96h, code: HOSPITAL_DISCHARGE//HOME}
      - {at: 96h, code: DIAGNOSIS//ICD//10//N179}
    labels: {acute_renal_failure: 1}
    shown: LAB//50912//mg/dL
    hidden: [ORDER//General Care//Dialysis//New, LAB//50983//mEq/L, HOSPITAL_DISCHARGE//HOME, DIAGNOSIS//ICD//10//N179]
  - name: coded in ICD-9
    events: [*admitted, *discharged, {at: 96h, code: DIAGNOSIS//ICD//9//5849}]
    labels: {acute_renal_failure: 1}
  - name: coded only in a later stay
    events:
      - *admitted
      - *discharged
      - {at: 96h, code: DIAGNOSIS//ICD//10//J189}
      - {at: 30d, code: HOSPITAL_ADMISSION//URGENT//ED, visit: 2}
      - {at: 33d, code: DIAGNOSIS//ICD//10//N179, visit: 2}
    labels: {acute_renal_failure: 0}
  - name: home before T
    events: [*admitted, {at: 20h, code: HOSPITAL_DISCHARGE//HOME}]
    excluded_by: not discharged by T
  - name: stay never coded
    events: [*admitted, *discharged]
    excluded_by: is observed
