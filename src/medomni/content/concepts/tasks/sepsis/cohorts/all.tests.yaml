patients:
  - name: a culture, an antibiotic and few platelets
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 2h, code: CONCEPT//platelets, value: 80}
      - {at: 3d, code: CONCEPT//culture, occurred: 10h}
      - {at: 14h, code: CONCEPT//antibiotic}
      - {at: 4d, code: CONCEPT//icu_discharge}
    labels: {sepsis: 1}
  - name: no organ fails
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 3d, code: CONCEPT//culture, occurred: 10h}
      - {at: 14h, code: CONCEPT//antibiotic}
      - {at: 4d, code: CONCEPT//icu_discharge}
    labels: {sepsis: 0}
  - name: septic on arrival
    events:
      - {at: 0h, code: CONCEPT//icu_admission}
      - {at: 0h, code: CONCEPT//age, value: 60}
      - {at: 1h, code: CONCEPT//culture}
      - {at: 2h, code: CONCEPT//antibiotic}
      - {at: 2h, code: CONCEPT//platelets, value: 80}
      - {at: 4d, code: CONCEPT//icu_discharge}
    excluded_by: before sepsis is known
