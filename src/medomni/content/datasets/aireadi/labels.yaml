# The last value counts. `at_most` leaves out values that are off the scale.
# A guard's `*//` covers a variable in every table, since one can be both an observation and a condition.
definitions:
  answered_on_diabetes:
    - name: answered on type 2 diabetes
      any: {codes: OMOP//mhterm_dm2, at_most: 1}
    - name: did not decline to answer on prediabetes
      one_of:
        - any: {codes: OMOP//mhterm_predm, at_most: 1}
        - none: {codes: OMOP//mhterm_predm, if_present: NO_ANSWER//mhterm_predm}

labels:
  cancer_history:
    question: Did this participant report having, or having had, cancer of any type?
    value: {codes: OMOP//mhoccur_ca, to: T, at_most: 1, op: "==", x: 1}
    guard:
      if_present: "*//mhoccur_ca*"
      mentions: [cancer, tumor, tumour, chemotherap]

  cataract_history:
    question: Did this participant report having, or having had, a cataract?
    value: {codes: OMOP//mhoccur_crt, to: T, at_most: 1, op: "==", x: 1}
    guard:
      if_present: "*//mhoccur_crt*"
      mentions: [cataract, intraocular lens]

  hypertension_history:
    question: Did this participant report having, or having had, high blood pressure?
    value: {codes: OMOP//mhoccur_hbp, to: T, at_most: 1, op: "==", x: 1}
    guard:
      if_present: "*//mhoccur_hbp*"
      mentions: [hypertens, high blood pressure, antihypertens]

  moca_lt_26:
    question: Was the total of the Montreal Cognitive Assessment (MoCA, 0 to 30) below 26?
    value: {codes: OMOP//moca_total_score, to: T, at_most: 30, op: "<", x: 26}
    guard: &cognition
      # Every item and subscore of the test.
      if_present:
        - "*//moca*"
        - "*//*_visuospatial_executive*"
        - "*//naming*"
        - "*//memory_trial*"
        - "*//digitspan*"
        - "*//lettera*"
        - "*//subtraction*"
        - "*//repetition*"
        - "*//fluency_language*"
        - "*//delayed_recall*"
      mentions: [moca, dementia, alzheimer, cognitive]

  moca_orientation:
    question: What was the MoCA orientation score, from 0 to 6?
    value: {codes: OMOP//moca_orientation, to: T, at_most: 6}
    guard: *cognition

  moca_abstraction:
    question: What was the MoCA abstraction score, from 0 to 2?
    value: {codes: OMOP//moca_abstraction, to: T, at_most: 2}
    guard: *cognition

  moca_mis:
    question: What was the MoCA memory index score, from 0 to 15?
    value: {codes: OMOP//moca_combined_mis_score, to: T, at_most: 15}
    guard: *cognition

  hs_crp_ge_3:
    question: Was high-sensitivity C-reactive protein at the study visit 3 mg/L or more?
    value: {codes: OMOP//import_crp_hs, to: T, op: ">=", x: 3}
    guard: &inflammation
      # The rest of the blood count comes from the same tube.
      if_present: ["*//import_crp*", "*//lbscat_*"]
      mentions: [crp, c-reactive, wbc, white blood]

  wbc_value:
    question: What was the white cell count at the study visit, in thousands per microlitre?
    value: {codes: OMOP//lbscat_wbc, to: T}
    guard: *inflammation

  cesd10_ge_10:
    question: Was the total of the 10-item CES-D depression questionnaire (0 to 30) 10 or more?
    value: {codes: OMOP//cestl, to: T, at_most: 30, op: ">=", x: 10}
    guard:
      # The ten items add up to the total.
      if_present: "*//ces*"
      mentions: [ces-d, cesd, depress]

  foot_sensation_impaired_right:
    question: Did this participant feel the monofilament at fewer than all 10 sites of the right foot?
    value: {codes: OMOP//mssrffl, to: T, at_most: 10, op: "<", x: 10}
    guard: &feet
      if_present: ["*//mssr*", "*//mssl*"]
      mentions: [monofilament, neuropath]

  foot_sensation_impaired_left:
    question: Did this participant feel the monofilament at fewer than all 10 sites of the left foot?
    value: {codes: OMOP//msslffl, to: T, at_most: 10, op: "<", x: 10}
    guard: *feet

  tg_ge_200:
    question: Were triglycerides at the study visit 200 mg/dL or more?
    value: {codes: OMOP//import_triglycerides, to: T, op: ">=", x: 200}
    guard: &lipids
      # Any three of the four give the fourth.
      if_present: ["*//import_triglycerides", "*//import_*cholesterol*"]
      mentions: [cholesterol, triglycerid, lipid, statin]

  total_cholesterol:
    question: What was total cholesterol at the study visit, in mg/dL?
    value: {codes: OMOP//import_total_cholesterol, to: T}
    guard: *lipids

  ldl_cholesterol:
    question: What was LDL cholesterol at the study visit, in mg/dL?
    value: {codes: OMOP//import_ldl_cholesterol, to: T}
    guard: *lipids

  hdl_cholesterol:
    question: What was HDL cholesterol at the study visit, in mg/dL?
    value: {codes: OMOP//import_hdl_cholesterol, to: T}
    guard: *lipids

  photopic_va_reduced_od:
    question: Was the visual acuity letter score of the right eye in bright (photopic) light below 80?
    value: {codes: OMOP//viaodplog, to: T, at_most: 100, op: "<", x: 80}
    guard: &vision
      # Each score is also recorded in another scale.
      if_present: "*//via*"
      mentions: [acuity, letter score, logmar, refraction, contrast sensitivity]

  photopic_va_reduced_os:
    question: Was the visual acuity letter score of the left eye in bright (photopic) light below 80?
    value: {codes: OMOP//viaosplog, to: T, at_most: 100, op: "<", x: 80}
    guard: *vision

  mesopic_va_reduced_od:
    question: Was the visual acuity letter score of the right eye in dim (mesopic) light below 70?
    value: {codes: OMOP//viaodmlog, to: T, at_most: 100, op: "<", x: 70}
    guard: *vision

  mesopic_va_reduced_os:
    question: Was the visual acuity letter score of the left eye in dim (mesopic) light below 70?
    value: {codes: OMOP//viaosmlog, to: T, at_most: 100, op: "<", x: 70}
    guard: *vision

  autorefraction_sphere_od:
    question: What sphere did the autorefractor measure in the right eye, in dioptres?
    value: {codes: OMOP//viaodsph, to: T}
    guard: *vision

  autorefraction_sphere_os:
    question: What sphere did the autorefractor measure in the left eye, in dioptres?
    value: {codes: OMOP//viaossph, to: T}
    guard: *vision

  autorefraction_cylinder_od:
    question: What cylinder did the autorefractor measure in the right eye, in dioptres?
    value: {codes: OMOP//viaodcyl, to: T}
    guard: *vision

  autorefraction_cylinder_os:
    question: What cylinder did the autorefractor measure in the left eye, in dioptres?
    value: {codes: OMOP//viaoscyl, to: T}
    guard: *vision

  diabetes_status:
    question: >-
      What did this participant report: type 2 diabetes (2), prediabetes without type 2 diabetes (1), or neither
      (0)?
    cases:
      - when: {value: {codes: OMOP//mhterm_dm2, to: T, at_most: 1, op: "==", x: 1}}
        then: 2
      - when: {value: {codes: OMOP//mhterm_predm, to: T, op: "==", x: 1}, default: 0}
        then: 1
    else: 0
    guard:
      # Also its treatments, and the measures that define it.
      if_present:
        - "*//mhterm_dm*"
        - "*//mhterm_predm*"
        - "*//mh_dm*"
        - "*//mh_a1c"
        - "*//mhoccur_pdr"  # Diabetic retinopathy.
        - "*//paid*"  # Problem Areas In Diabetes, a questionnaire.
        - "*//dml*"  # The care of one's diabetes.
        - "*//cmtrt_*"
        - "*//import_hba1c"
        - "*//import_glucose"
        - "*//import_insulin"
        - "*//import_c_peptide"
      mentions: [diabet, prediabet, a1c, hba1c, insulin, glucose, blood sugar]
      families: cgm-5min-mgdl
