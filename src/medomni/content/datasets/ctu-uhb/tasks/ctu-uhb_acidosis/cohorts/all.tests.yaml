patients:
  - name: just under the limit
    events:
      - &file {at: 0h, code: FILE//ctg-fhr-uc-4hz}
      - &ended {at: 80min, code: CTG_END}
      - {at: 110min, code: BIRTH//ph, value: 7.14}
      - {at: 110min, code: BIRTH//apgar5, value: 5}
    labels: {acidosis: 1}
    hidden: [BIRTH//ph, BIRTH//apgar5]
  - name: at the limit
    events: [*file, *ended, {at: 110min, code: BIRTH//ph, value: 7.15}]
    labels: {acidosis: 0}
