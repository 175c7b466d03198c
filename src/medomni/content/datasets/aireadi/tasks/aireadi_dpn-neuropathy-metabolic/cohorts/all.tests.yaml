patients:
  - name: just a yes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mssrffl, value: 9}
      - {at: 0h, code: OMOP//msslffl, value: 9}
      - {at: 0h, code: OMOP//import_hba1c, value: 1}
      - {at: 0h, code: OMOP//cmtrt_insln, value: 1}
    labels: {foot_sensation_impaired_right: 1, foot_sensation_impaired_left: 1}
    shown: [OMOP//import_hba1c, OMOP//cmtrt_insln]
    hidden: OMOP//mssrffl
  - name: a no, and a yes only after T
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mssrffl, value: 10}
      - {at: 0h, code: OMOP//msslffl, value: 10}
      - {at: 30d, code: OMOP//mssrffl, value: 9}
    labels: {foot_sensation_impaired_right: 0, foot_sensation_impaired_left: 0}
  - name: a code for no answer
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//mssrffl, value: 777}
    excluded_by: foot_sensation_impaired_right is observed
