patients:
  - name: to intensive care on the second day
    events:
      - {at: -1h, occurred: -3h, code: NOTE//radiology, text: Oedema.}
      - &admitted {at: 0h, code: HOSPITAL_ADMISSION//URGENT//ED}
      - {at: 30h, code: ICU_ADMISSION//MICU}
      - &discharged {at: 9d, code: HOSPITAL_DISCHARGE//HOME}
    labels: {icu_admission: 1, in_hospital_death: 0}
    shown: NOTE//radiology
    hidden: ICU_ADMISSION//MICU
  - name: died on the ward
    events: [*admitted, {at: 2d, code: MEDS_DEATH}, {at: 2d, code: HOSPITAL_DISCHARGE//DIED}]
    labels: {icu_admission: 0, in_hospital_death: 1}
  - name: straight to intensive care
    events: [*admitted, {at: 0h, code: ICU_ADMISSION//MICU}, *discharged]
    excluded_by: not in intensive care
