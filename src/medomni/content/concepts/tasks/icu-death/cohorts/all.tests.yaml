patients:
  - name: died in the unit
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 3d, code: MEDS_DEATH}
      - {at: 3d, code: CONCEPT//icu_discharge}
    labels: {death: 1}
  - name: died on the ward
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 3d, code: CONCEPT//icu_discharge}
      - {at: 5d, code: MEDS_DEATH}
    labels: {death: 0}
  - name: left on the first day
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 20h, code: CONCEPT//icu_discharge}
    excluded_by: still in intensive care
