patients:
  - name: a yes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhoccur_crt, value: 1}
      - {at: 0h, code: CONDITION//mhoccur_crt, value: 1}
      - {at: 0h, code: OMOP//viaodplog, value: 1}
    labels: {cataract_history: 1}
    hidden: [OMOP//mhoccur_crt, CONDITION//mhoccur_crt, OMOP//viaodplog]
  - name: a no, and a yes only after T
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhoccur_crt, value: 0}
      - {at: 30d, code: OMOP//mhoccur_crt, value: 1}
    labels: {cataract_history: 0}
  - name: a code for no answer
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhoccur_crt, value: 777}
    excluded_by: cataract_history is observed
