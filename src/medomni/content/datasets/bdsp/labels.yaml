moments:
  study_start: {codes: RECORDING_START, pick: previous, same_visit: true}

definitions:
  alive:
    - {name: alive at T, none: {codes: MEDS_DEATH}}
  # Without any diagnosis, the lack of one says nothing.
  has_diagnoses:
    - {name: some diagnosis by T, any: {codes: DIAGNOSIS//*}}
  described:
    - {name: sex recorded, any: {codes: GENDER//*}}
    - {name: race recorded, any: {codes: RACE//*}}

labels:
  # The measures of the anchor's own night.
  osa_severity_ahi:
    question: >-
      How many apnoeas and hypopnoeas, of any kind, did the scorer mark for each hour of sleep: under 5 (class
      0), 5 to under 15 (1), 15 to under 30 (2), or 30 or more (3)?
    value: {codes: SLEEP//ahi, same_visit: true, to: T, bins: [5, 15, 30]}
    guard: &scoring
      # Every night's scoring, the kind of study, and the diagnoses and treatment that follow from a scoring.
      if_present:
        - SLEEP//*
        - STUDY_TYPE//*
        - DIAGNOSIS//ICD//10//G473*
        - DIAGNOSIS//ICD//10//G4761*
        - DIAGNOSIS//ICD//10//R0681*
        - DIAGNOSIS//ICD//10//E662*
        - DIAGNOSIS//ICD//10//Z9989*
        - DIAGNOSIS//ICD//9//3272*
        - DIAGNOSIS//ICD//9//78051*
        - DIAGNOSIS//ICD//9//78053*
        - DIAGNOSIS//ICD//9//7805[78]*
        - DIAGNOSIS//ICD//9//32751*
        - DIAGNOSIS//ICD//9//78603*
        - DIAGNOSIS//ICD//9//27803*
        - DIAGNOSIS//ICD//9//V468*

  high_arousal_index:
    question: Did the scorer mark 15 or more arousals for each hour of sleep?
    value: {codes: SLEEP//arousal_index, same_visit: true, to: T, op: ">=", x: 15}
    guard: *scoring

  low_sleep_efficiency:
    question: Were under 80% of the scored 30-second epochs scored as sleep?
    value: {codes: SLEEP//efficiency, same_visit: true, to: T, op: "<", x: 0.8}
    guard: *scoring

  reduced_rem:
    question: Was under 15% of sleep scored as REM?
    value: {codes: SLEEP//rem_fraction, same_visit: true, to: T, op: "<", x: 0.15}
    guard: *scoring

  reduced_n3:
    question: Was under 10% of sleep scored as N3?
    value: {codes: SLEEP//n3_fraction, same_visit: true, to: T, op: "<", x: 0.1}
    guard: *scoring

  frequent_limb_movements:
    question: >-
      Did the scorer mark 15 or more limb movements for each hour of sleep, periodic or not, leaving out those
      marked as related to breathing?
    value: {codes: SLEEP//limb_index, same_visit: true, to: T, op: ">=", x: 15}
    guard: *scoring

  # Diagnoses go on after the night. Only those dated by its end count.
  depressive_disorders:
    question: >-
      Had a depressive disorder (ICD-10 F32 or F33; ICD-9 296.2, 296.3, 300.4 or 311) been coded for this
      patient at any time before this study ended?
    exists:
      codes: DIAGNOSIS//ICD//10//F3[23]*
      if_present: ["DIAGNOSIS//ICD//9//296[23]*", DIAGNOSIS//ICD//9//3004*, DIAGNOSIS//ICD//9//311*]
      to: T
    guard:
      # Other disorders of mood, and thoughts of suicide.
      if_present:
        - DIAGNOSIS//ICD//10//F3*
        - DIAGNOSIS//ICD//10//F063*
        - DIAGNOSIS//ICD//10//F432*
        - DIAGNOSIS//ICD//10//R4585*
        - DIAGNOSIS//ICD//9//296*
        - DIAGNOSIS//ICD//9//2980*
        - DIAGNOSIS//ICD//9//309*
        - DIAGNOSIS//ICD//9//V6284*

  heart_failure:
    question: >-
      Had heart failure (ICD-10 I50, ICD-9 428) been coded for this patient at any time before this study ended?
    exists: {codes: DIAGNOSIS//ICD//10//I50*, if_present: DIAGNOSIS//ICD//9//428*, to: T}
    guard:
      # Hypertensive and rheumatic heart disease, whose codes say whether the heart has failed.
      if_present:
        - "DIAGNOSIS//ICD//10//I1[13]*"
        - DIAGNOSIS//ICD//10//I0981*
        - "DIAGNOSIS//ICD//9//40[24]*"
        - DIAGNOSIS//ICD//9//39891*

  sex_female:
    question: Is this patient's sex recorded as female?
    exists: {codes: GENDER//F, to: T}
    guard: &identity
      if_present: [GENDER//*, AGE, RACE//*, MEDS_DEATH]

  age_ge_65:
    question: Was this patient 65 or older at this study?
    value: {codes: AGE, same_visit: true, to: T, op: ">=", x: 65}
    guard: *identity

  race_black:
    question: Is this patient's race recorded as African American or Black?
    exists: {codes: RACE//Black, to: T}
    guard: *identity

  deceased_6mo:
    question: Will this patient die within 184 days of the start of this study?
    exists: {codes: MEDS_DEATH, from: T, to: study_start + 184d, include_to: false}
    # A patient counts as alive only if the record goes on past that day.
    follow_up:
      until: study_start + 184d
      observed_by: {codes: [DIAGNOSIS//*, AGE, MEDS_DEATH]}
      death: positive
    guard: *identity
