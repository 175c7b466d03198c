patients:
  - name: just a yes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//moca_total_score, value: 25}
      - {at: 0h, code: OMOP//moca_orientation, value: 1}
      - {at: 0h, code: OMOP//import_hba1c, value: 1}
      - {at: 0h, code: OMOP//years_of_education, value: 1}
    labels: {moca_lt_26: 1}
    shown: OMOP//years_of_education
    hidden: [OMOP//moca_total_score, OMOP//moca_orientation, OMOP//import_hba1c]
  - name: a no, and a yes only after T
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//moca_total_score, value: 26}
      - {at: 30d, code: OMOP//moca_total_score, value: 25}
    labels: {moca_lt_26: 0}
  - name: a code for no answer
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//moca_total_score, value: 777}
    excluded_by: moca_lt_26 is observed
