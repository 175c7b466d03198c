patients:
  - name: an hour before the onset
    events:
      - &first {at: 1h, code: HOUR, value: 1}
      - &seventh {at: 7h, code: HOUR, value: 7}
      - {at: 8h, code: SEPSIS_ONSET}
    labels: {sepsis: 1}
    hidden: SEPSIS_ONSET
  - name: at the onset
    events: [*first, *seventh, {at: 7h, code: SEPSIS_ONSET}]
    excluded_by: before the onset
  - name: never septic
    events: [*first, *seventh]
    labels: {sepsis: 0}
