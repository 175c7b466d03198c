patients:
  - name: a yes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhoccur_hbp, value: 1}
      - {at: 0h, code: CONDITION//mhoccur_hbp, value: 1}
      - {at: 0h, code: OMOP//bp1_sysbp_vsorres, value: 1}
    labels: {hypertension_history: 1}
    shown: OMOP//bp1_sysbp_vsorres
    hidden: [OMOP//mhoccur_hbp, CONDITION//mhoccur_hbp]
  - name: a no, and a yes only after T
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhoccur_hbp, value: 0}
      - {at: 30d, code: OMOP//mhoccur_hbp, value: 1}
    labels: {hypertension_history: 0}
  - name: a code for no answer
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhoccur_hbp, value: 777}
    excluded_by: hypertension_history is observed
