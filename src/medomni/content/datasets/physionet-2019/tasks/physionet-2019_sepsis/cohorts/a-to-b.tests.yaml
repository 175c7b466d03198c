patients:
  - name: the hospital is not shown
    events:
      - {at: 0h, code: SITE//B}
      - {at: 1h, code: HOUR, value: 1}
      - {at: 7h, code: SEPSIS_ONSET}
    labels: {sepsis: 1}
    shown: HOUR
    hidden: [SITE//B, SEPSIS_ONSET]
