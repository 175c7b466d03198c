patients:
  - name: just a yes
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//cestl, value: 10}
      - {at: 0h, code: OMOP//ces1, value: 1}
      - {at: 0h, code: OMOP//ces10, value: 1}
      - {at: 0h, code: OMOP//dietscore, value: 1}
    labels: {cesd10_ge_10: 1}
    shown: OMOP//dietscore
    hidden: [OMOP//cestl, OMOP//ces1, OMOP//ces10]
  - name: a no, and a yes only after T
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//cestl, value: 9}
      - {at: 30d, code: OMOP//cestl, value: 10}
    labels: {cesd10_ge_10: 0}
  - name: a code for no answer
    events:
      - {at: 0h, code: VISIT}
      - {at: 0h, code: OMOP//cestl, value: 777}
    excluded_by: cesd10_ge_10 is observed
