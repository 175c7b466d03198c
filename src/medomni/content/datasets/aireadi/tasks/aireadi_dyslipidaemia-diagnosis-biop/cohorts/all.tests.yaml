patients:
  - name: just a yes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//import_triglycerides, value: 200}
      - {at: 0h, code: OMOP//import_total_cholesterol, value: 240}
      - {at: 0h, code: OMOP//import_ldl_cholesterol, value: 160}
      - {at: 0h, code: OMOP//import_hdl_cholesterol, value: 40}
      - {at: 0h, code: OMOP//import_glucose, value: 1}
      - {at: 0h, code: OMOP//waist_vsorres, value: 1}
    labels: {tg_ge_200: 1, total_cholesterol: 240, ldl_cholesterol: 160, hdl_cholesterol: 40}
    shown: OMOP//waist_vsorres
    hidden: [OMOP//import_triglycerides, OMOP//import_glucose]
  - name: a no, and a yes only after T
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//import_triglycerides, value: 199}
      - {at: 0h, code: OMOP//import_total_cholesterol, value: 170}
      - {at: 0h, code: OMOP//import_ldl_cholesterol, value: 80}
      - {at: 0h, code: OMOP//import_hdl_cholesterol, value: 50}
      - {at: 30d, code: OMOP//import_triglycerides, value: 200}
    labels: {tg_ge_200: 0, total_cholesterol: 170, ldl_cholesterol: 80, hdl_cholesterol: 50}
  - name: not measured
    events:
      - {at: 0h, code: VISIT}
    excluded_by: tg_ge_200 is observed
