patients:
  - name: died on day 183
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {code: GENDER//F}
      - {code: RACE//Black}
      - {at: 183d, code: MEDS_DEATH}
    labels: {sex_female: 1, age_ge_65: 1, race_black: 1, deceased_6mo: 1}
    hidden: [AGE, GENDER//F, RACE//Black, MEDS_DEATH]
  - name: died on day 185
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 64}
      - {at: 8h, code: RECORDING_END}
      - {code: GENDER//M}
      - {code: RACE//Asian}
      - {at: 185d, code: MEDS_DEATH}
    labels: {sex_female: 0, age_ge_65: 0, race_black: 0, deceased_6mo: 0}
  - name: seen a year later
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {code: GENDER//M}
      - {code: RACE//White}
      - {at: 365d, code: DIAGNOSIS//ICD//10//I10}
    labels: {deceased_6mo: 0}
  - name: never seen again
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {code: GENDER//M}
      - {code: RACE//White}
    excluded_by: deceased_6mo is observed
  - name: age missing
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 8h, code: RECORDING_END}
      - {code: GENDER//M}
      - {code: RACE//White}
    excluded_by: age_ge_65 is observed
  - name: race unknown
    events:
      - {at: 0h, code: RECORDING_START}
      - {at: 0h, code: AGE, value: 65}
      - {at: 8h, code: RECORDING_END}
      - {code: GENDER//M}
    excluded_by: race recorded
