patients:
  - name: died on the ward
    events:
      - &admitted {at: 0h, code: CONCEPT//icu_admission}
      - &adult {at: 0h, code: CONCEPT//age, value: 70}
      - &apache {at: 24h, code: APACHE//IVa//predictedhospitalmortality, value: 0.4}
      - {at: 0h, code: SITE//56}
      - {at: 23h, code: CONCEPT//heart_rate, value: 120}
      - {at: 25h, occurred: 23h, code: CONCEPT//lactate, value: 9}
      - {at: 2d, code: CONCEPT//icu_discharge}
      - {at: 5d, code: HOSPITAL_DISCHARGE//Expired}
      - {at: 5d, code: MEDS_DEATH}
    labels: {death: 1}
    shown: CONCEPT//heart_rate
    hidden: [APACHE//IVa//predictedhospitalmortality, SITE//56, CONCEPT//lactate, MEDS_DEATH]
  - name: went home
    events: [*admitted, *adult, *apache, {at: 5d, code: HOSPITAL_DISCHARGE//Alive}]
    labels: {death: 0}
  - name: no status at discharge
    events: [*admitted, *adult, *apache, {at: 5d, code: HOSPITAL_DISCHARGE//UNK}]
    excluded_by: is observed
