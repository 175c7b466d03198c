patients:
  - name: left after two days
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 2d, code: CONCEPT//icu_discharge}
    labels: {hours_left: 47}
  - name: stayed a month
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 30d, code: CONCEPT//icu_discharge}
    labels: {hours_left: 168}
