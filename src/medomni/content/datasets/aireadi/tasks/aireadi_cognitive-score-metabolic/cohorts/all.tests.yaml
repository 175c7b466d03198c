patients:
  - name: just a yes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//moca_total_score, value: 25}
      - {at: 0h, code: OMOP//moca_orientation, value: 2}
      - {at: 0h, code: OMOP//moca_abstraction, value: 2}
      - {at: 0h, code: OMOP//moca_combined_mis_score, value: 2}
      - {at: 0h, code: OMOP//moca_total_score_time, value: 1}
      - {at: 0h, code: OMOP//import_hba1c, value: 1}
    labels: {moca_lt_26: 1, moca_orientation: 2, moca_abstraction: 2, moca_mis: 2}
    shown: OMOP//import_hba1c
    hidden: [OMOP//moca_total_score, OMOP//moca_total_score_time]
  - name: a no, and a yes only after T
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//moca_total_score, value: 26}
      - {at: 0h, code: OMOP//moca_orientation, value: 1}
      - {at: 0h, code: OMOP//moca_abstraction, value: 1}
      - {at: 0h, code: OMOP//moca_combined_mis_score, value: 1}
      - {at: 30d, code: OMOP//moca_total_score, value: 25}
    labels: {moca_lt_26: 0, moca_orientation: 1, moca_abstraction: 1, moca_mis: 1}
  - name: a code for no answer
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//moca_total_score, value: 777}
    excluded_by: moca_lt_26 is observed
