patients:
  - name: one day in intensive care
    events:
      - &asa {at: 0h, code: CASE//asa, value: 3}
      - &ended {at: 3h, code: ANAESTHESIA_END}
      - {at: 3h, code: CASE//intraop_ebl, value: 900}
      - &discharged {at: 9d, code: HOSPITAL_DISCHARGE//ALIVE}
      - {at: 9d, code: ICU_DAYS, value: 1}
    labels: {icu_stay: 1}
    shown: [CASE//asa, CASE//intraop_ebl]
    hidden: ICU_DAYS
  - name: straight to the ward
    events: [*asa, *ended, *discharged, {at: 9d, code: ICU_DAYS, value: 0}]
    labels: {icu_stay: 0}
  - name: days not recorded
    events: [*asa, *ended, *discharged]
    excluded_by: is observed
