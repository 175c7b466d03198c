version: "2.0"
# Not the day of a creatinine test, which would put the label's own labs at a known place.
anchor: {event: HOSPITAL_DISCHARGE//*, pick: last}
require:
  - {name: alive at T, none: {codes: MEDS_DEATH}}
converts: [cxr-radiograph-2d, ecg-12lead-500hz-mv]
ladder:
  r1: {}
  r2:
    codes: [AGE, GENDER//*]
    if_present: [ED_*, BMI*, Blood Pressure*, Weight*, Height*]
  r3: {codes: LAB//*}
  r4: {codes: [HOSPITAL_*, DIAGNOSIS//*]}
  r5: {families: cxr-radiograph-2d}
  r6: {codes: "*", families: ecg-12lead-500hz-mv}
select: {n: 20, seed: 7}
