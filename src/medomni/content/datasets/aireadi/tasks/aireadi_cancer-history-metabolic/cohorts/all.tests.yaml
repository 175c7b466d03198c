patients:
  - name: a yes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhoccur_ca, value: 1}
      - {at: 0h, code: CONDITION//mhoccur_ca, value: 1}
      - {at: 0h, code: OMOP//import_glucose, value: 1}
    labels: {cancer_history: 1}
    shown: OMOP//import_glucose
    hidden: [OMOP//mhoccur_ca, CONDITION//mhoccur_ca]
  - name: a no, and a yes only after T
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhoccur_ca, value: 0}
      - {at: 30d, code: OMOP//mhoccur_ca, value: 1}
    labels: {cancer_history: 0}
  - name: a code for no answer
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhoccur_ca, value: 777}
    excluded_by: cancer_history is observed
