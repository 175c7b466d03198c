patients:
  - name: an infarction with a block
    events:
      - {at: 0h, code: FOLD//10}
      - {at: 0h, code: FILE//ecg-12lead-500hz-mv}
      - {at: 10s, code: ECG_END}
      - {at: 1d, code: READING//normal, value: 0}
      - {at: 1d, code: READING//myocardial_infarction, value: 1}
      - {at: 1d, code: READING//st_t_change, value: 0}
      - {at: 1d, code: READING//conduction_disturbance, value: 1}
      - {at: 1d, code: READING//hypertrophy, value: 0}
    labels: {normal: 0, myocardial_infarction: 1, st_t_change: 0, conduction_disturbance: 1, hypertrophy: 0}
    hidden: [FOLD//10, READING//myocardial_infarction]
