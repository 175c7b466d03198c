patients:
  - name: died
    events:
      - &admitted {at: 0h, code: ICU_ADMISSION}
      - {at: 0h, code: SET//a}
      - {at: 48h, code: VITAL//HR, value: 120}
      - {at: 49h, code: LAB//Lactate, value: 9}
      - {at: 5d, code: HOSPITAL_DISCHARGE//DIED}
      - {at: 5d, code: MEDS_DEATH}
    labels: {death: 1}
    shown: VITAL//HR
    hidden: [SET//a, LAB//Lactate, MEDS_DEATH, HOSPITAL_DISCHARGE//DIED]
  - name: went home
    events: [*admitted, {at: 5d, code: HOSPITAL_DISCHARGE//ALIVE}]
    labels: {death: 0}
  - name: outcome not in this copy
    events: [*admitted]
    excluded_by: is observed
