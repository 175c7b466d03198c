patients:
  - name: one drawn before T and known after it
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 25h, code: CONCEPT//creatinine, occurred: 23h, value: 9}
      - {at: 30h, code: CONCEPT//creatinine, value: 1}
      - {at: 40h, code: CONCEPT//creatinine, value: 2}
    labels: {creatinine: 1.5}
    hidden: CONCEPT//creatinine
  - name: none on the next day
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 50h, code: CONCEPT//creatinine, value: 1}
    excluded_by: creatinine is observed
