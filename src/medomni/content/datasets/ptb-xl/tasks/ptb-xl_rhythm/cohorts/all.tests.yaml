patients:
  - name: fibrillation
    events:
      - {at: 0h, code: FOLD//10}
      - {at: 0h, code: FILE//ecg-12lead-500hz-mv}
      - {at: 10s, code: ECG_END}
      - {at: 1d, code: READING//atrial_fibrillation, value: 1}
    labels: {atrial_fibrillation: 1}
    hidden: [FOLD//10, READING//atrial_fibrillation]
