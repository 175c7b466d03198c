patients:
  # At 60, an eGFR of 60 is a creatinine of 1.06 in a woman and 1.35 in a man.
  - name: a woman, raised twice, 100 days apart
    events:
      - &born {at: -60.5y, code: MEDS_BIRTH}
      - &woman {code: GENDER//F}
      - &earlier {at: 1d, code: LAB//50912//mg/dL, value: 1.2}
      - &later {at: 101d, code: LAB//50912//mg/dL, value: 1.2}
      - {at: 101d, code: LAB//51006//mg/dL, value: 40}
      - {at: 101d, code: MEDICATION//START//Sevelamer}
      - &discharged {at: 102d, code: HOSPITAL_DISCHARGE//HOME}
    labels: {lab_ckd: 1}
    shown: [AGE, GENDER//F]
    hidden: [LAB//50912//mg/dL, LAB//51006//mg/dL, MEDICATION//START//Sevelamer]
  - name: a man with the same values
    events: [*born, {code: GENDER//M}, *earlier, *later, *discharged]
    labels: {lab_ckd: 0}
  - name: raised only once
    events: [*born, *woman, {at: 1d, code: LAB//50912//mg/dL, value: 0.8}, *later, *discharged]
    labels: {lab_ckd: 0}
  - name: raised twice, and normal in between
    events: [*born, *woman, *earlier, {at: 50d, code: LAB//50912//mg/dL, value: 0.8}, *later, *discharged]
    labels: {lab_ckd: 0}
  - name: measured too briefly to tell
    events: [*born, *woman, *later, *discharged]
    excluded_by: is observed
