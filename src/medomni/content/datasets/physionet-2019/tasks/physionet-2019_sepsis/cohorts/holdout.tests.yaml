patients:
  - name: onset in six hours
    events:
      - &admitted {at: 0h, code: ICU_ADMISSION}
      - &site {at: 0h, code: SITE//A}
      - &hour {at: 1h, code: HOUR, value: 1}
      - {at: 1h, code: VITAL//hr, value: 120}
      - {at: 2h, code: LAB//lactate, value: 9}
      - {at: 7h, code: SEPSIS_ONSET}
    labels: {sepsis: 1}
    shown: VITAL//hr
    hidden: [SITE//A, LAB//lactate, SEPSIS_ONSET]
  - name: onset in seven hours
    events: [*admitted, *site, *hour, {at: 8h, code: SEPSIS_ONSET}]
    labels: {sepsis: 0}
  - name: after the onset
    events: [*admitted, *site, {at: 7h, code: SEPSIS_ONSET}, {at: 9h, code: HOUR, value: 9}]
    labels: {sepsis: 1}
    hidden: SEPSIS_ONSET
  - name: the record ends
    events: [*admitted, *site, *hour]
    labels: {sepsis: 0}
