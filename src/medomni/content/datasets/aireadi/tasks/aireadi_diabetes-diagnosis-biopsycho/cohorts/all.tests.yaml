patients:
  - name: type 2 diabetes after prediabetes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhterm_dm2, value: 1}
      - {at: 0h, code: OMOP//mhterm_predm, value: 1}
      - {at: 0h, code: CONDITION//mhterm_dm2, value: 1}
      - {at: 0h, code: OMOP//import_hba1c, value: 1}
      - {at: 0h, code: OMOP//cmtrt_insln, value: 1}
      - {at: 0h, code: OMOP//bmi_vsorres, value: 1}
      - {at: 0h, code: OMOP//cestl, value: 1}
    labels: {diabetes_status: 2}
    shown: [OMOP//bmi_vsorres, OMOP//cestl]
    hidden: [OMOP//mhterm_dm2, OMOP//mhterm_predm, CONDITION//mhterm_dm2, OMOP//import_hba1c, OMOP//cmtrt_insln]
  - name: prediabetes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhterm_dm2, value: 0}
      - {at: 0h, code: OMOP//mhterm_predm, value: 1}
    labels: {diabetes_status: 1}
  - name: neither
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhterm_dm2, value: 0}
      - {at: 0h, code: OMOP//mhterm_predm, value: 0}
    labels: {diabetes_status: 0}
  - name: no row on prediabetes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhterm_dm2, value: 0}
    labels: {diabetes_status: 0}
  - name: declined to answer
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mhterm_dm2, value: 777}
    excluded_by: answered on type 2
