patients:
  - name: just a yes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//import_crp_hs, value: 3}
      - {at: 0h, code: OMOP//lbscat_wbc, value: 9.5}
      - {at: 0h, code: OMOP//lbscat_plt, value: 1}
      - {at: 0h, code: OMOP//bmi_vsorres, value: 1}
      - {at: 0h, code: OMOP//dietscore, value: 1}
    labels: {hs_crp_ge_3: 1, wbc_value: 9.5}
    shown: OMOP//dietscore
    hidden: [OMOP//import_crp_hs, OMOP//lbscat_plt, OMOP//bmi_vsorres]
  - name: a no, and a yes only after T
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//import_crp_hs, value: 2.9}
      - {at: 0h, code: OMOP//lbscat_wbc, value: 5.2}
      - {at: 30d, code: OMOP//import_crp_hs, value: 3}
    labels: {hs_crp_ge_3: 0, wbc_value: 5.2}
  - name: not measured
    events:
      - {at: 0h, code: VISIT}
    excluded_by: hs_crp_ge_3 is observed
