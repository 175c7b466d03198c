moments:
  discharge: {codes: HOSPITAL_DISCHARGE//*, same_visit: true}

definitions:
  in_hospital_at_T:
    - name: not discharged by T
      none: {codes: HOSPITAL_DISCHARGE//*, same_visit: true}
    - name: alive at T
      none: {codes: MEDS_DEATH}

# A diagnosis label reads the codes of the anchor's own stay, which are assigned at its discharge.
labels:
  acute_renal_failure:
    question: Will acute kidney failure (ICD-10 N17, ICD-9 584) be among the discharge diagnoses of this hospital stay?
    exists:
      codes: DIAGNOSIS//ICD//10//N17*
      if_present: DIAGNOSIS//ICD//9//584*
      same_visit: true
    follow_up: &coded_at_discharge
      until: discharge
      observed_by: {codes: DIAGNOSIS//*}
      same_visit: true
      death: ignore
    guard:
      if_present: [DIAGNOSIS//ICD//10//N19*, DIAGNOSIS//ICD//10//N990, DIAGNOSIS//ICD//9//586*]
      mentions: [renal failure, kidney failure, kidney injury, tubular necrosis]

  coagulation_hemorrhagic:
    question: >-
      Will a coagulation or bleeding disorder (ICD-10 D65 to D69, ICD-9 286 or 287, which include
      thrombocytopenia) be among the discharge diagnoses of this hospital stay?
    exists:
      codes: DIAGNOSIS//ICD//10//D6[5-9]*
      if_present: DIAGNOSIS//ICD//9//28[67]*
      same_visit: true
    follow_up: *coded_at_discharge
    guard:
      if_present: [DIAGNOSIS//ICD//10//D7582*, DIAGNOSIS//ICD//9//28984]
      mentions: [coagulation disorder, coagulation & platelet, coagulopath, thrombocytopeni, hemophilia]

  heart_failure:
    question: Will heart failure (ICD-10 I50, ICD-9 428) be among the discharge diagnoses of this hospital stay?
    exists:
      codes: DIAGNOSIS//ICD//10//I50*
      if_present: DIAGNOSIS//ICD//9//428*
      same_visit: true
    follow_up: *coded_at_discharge
    guard:
      # Hypertensive and rheumatic heart disease, whose codes say whether the heart has failed.
      if_present:
        - DIAGNOSIS//ICD//10//I1[13]*
        - DIAGNOSIS//ICD//10//I0981
        - DIAGNOSIS//ICD//9//40[24]*
        - DIAGNOSIS//ICD//9//39891
      mentions: [heart failure, CHF, HFrEF, HFpEF]
