patients:
  - name: died in the unit
    events:
      - &admitted {at: 0h, code: CONCEPT//icu_admission}
      - &adult {at: 0h, code: CONCEPT//age, value: 70}
      - {at: 24h, code: APACHE//IVa//predictedicumortality, value: 0.4}
      - &left {at: 2d, code: CONCEPT//icu_discharge}
      - {at: 2d, code: MEDS_DEATH}
    labels: {death: 1}
    hidden: APACHE//IVa//predictedicumortality
  - name: APACHE gave no prediction
    events: [*admitted, *adult, *left]
    excluded_by: has APACHE's prediction
