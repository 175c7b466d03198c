patients:
  - name: flutter is not fibrillation
    events:
      - {at: 0h, code: HOSPITAL//Shaoxing}
      - &file {at: 0h, code: FILE//ecg-12lead-500hz-mv}
      - &ended {at: 10s, code: ECG_END}
      - {at: 1d, code: READING//atrial_fibrillation, value: 0}
      - {at: 1d, code: READING//atrial_flutter, value: 1}
    labels: {atrial_fibrillation: 0}
    hidden: [READING//atrial_fibrillation, READING//atrial_flutter]
  - name: recorded in Ningbo
    events: [{at: 0h, code: HOSPITAL//Ningbo}, *file, *ended]
    excluded_by: recorded in Shaoxing
