patients:
  - name: died in the unit
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 3d, code: MEDS_DEATH}
      - {at: 75h, code: CONCEPT//icu_discharge}
    labels: {death: 48}
  - name: died on the ward
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 2d, code: CONCEPT//icu_discharge}
      - {at: 5d, code: MEDS_DEATH}
    labels: {death: 24}
