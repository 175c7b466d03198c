patients:
  - name: to intensive care on the second day
    events:
      - {at: -1h, occurred: -3h, code: NOTE//radiology, text: Oedema.}
      - &admitted {at: 0h, code: HOSPITAL_ADMISSION//URGENT//ED}
      - &ward {at: 1h, code: TRANSFER_TO//admit//Medicine}
      - {at: 30h, code: ICU_ADMISSION//MICU}
      - &discharged {at: 9d, code: HOSPITAL_DISCHARGE//HOME}
    labels: {icu_admission: 1, in_hospital_death: 0}
    shown: NOTE//radiology
    hidden: ICU_ADMISSION//MICU
  - name: died on the ward
    events: [*admitted, *ward, {at: 2d, code: MEDS_DEATH}, {at: 2d, code: HOSPITAL_DISCHARGE//DIED}]
    labels: {icu_admission: 0, in_hospital_death: 1}
  - name: straight to intensive care
    events: [*admitted, {at: 90min, code: TRANSFER_TO//admit//MICU}, {at: 90min, code: ICU_ADMISSION//MICU}, *discharged]
    excluded_by: not in intensive care
  - name: waited all night for a bed in intensive care
    events: [*admitted, {at: 9h, code: TRANSFER_TO//admit//MICU}, {at: 9h, code: ICU_ADMISSION//MICU}, *discharged]
    excluded_by: on a ward
