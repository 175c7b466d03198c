patients:
  - name: a rise of exactly 0.3
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 1h, code: CONCEPT//creatinine, value: 1.1}
      - {at: 13h, code: CONCEPT//creatinine, occurred: 11h, value: 1.4}
      - {at: 2d, code: CONCEPT//icu_discharge}
    labels: {kidney_injury: 1}
  - name: a smaller rise
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 1h, code: CONCEPT//creatinine, value: 1.1}
      - {at: 11h, code: CONCEPT//creatinine, value: 1.3}
      - {at: 2d, code: CONCEPT//icu_discharge}
    labels: {kidney_injury: 0}
  - name: a rise that was drawn before the first T
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 1h, code: CONCEPT//creatinine, value: 1}
      - {at: 8h, code: CONCEPT//creatinine, occurred: 5h, value: 2}
      - {at: 2d, code: CONCEPT//icu_discharge}
    excluded_by: kidney_injury is observed
