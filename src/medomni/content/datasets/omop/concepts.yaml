# By standard concept; a site adds its own codes in its workspace. Drugs are not mapped: OMOP gives no rate of an
# infusion, and a drug's class only through concept_ancestor.
concepts:
  # An emergency visit with an admission (262) starts as 9203, so it cannot be told from one without.
  hospital_admission: VISIT_START//9201
  hospital_discharge: [VISIT_END//9201, VISIT_END//262]
  # Intensive care of any kind, then medical, surgical, coronary and trauma units. A move between two ends one stay.
  icu_admission:
    - VISIT_DETAIL_START//32037
    - VISIT_DETAIL_START//40481392
    - VISIT_DETAIL_START//4305366
    - VISIT_DETAIL_START//4149943
    - VISIT_DETAIL_START//763903
  icu_discharge:
    - VISIT_DETAIL_END//32037
    - VISIT_DETAIL_END//40481392
    - VISIT_DETAIL_END//4305366
    - VISIT_DETAIL_END//4149943
    - VISIT_DETAIL_END//763903

  age: {codes: VISIT_START//*, value: age}
  female: GENDER//F
  male: GENDER//M
  weight: MEASUREMENT//3025315
  height: MEASUREMENT//3036277

  heart_rate: MEASUREMENT//3027018
  systolic_pressure: [MEASUREMENT//3004249, MEASUREMENT//21492239, MEASUREMENT//21490853, MEASUREMENT//4354252]
  diastolic_pressure: [MEASUREMENT//3012888, MEASUREMENT//21492240, MEASUREMENT//21490851, MEASUREMENT//4068414]
  mean_pressure: [MEASUREMENT//3027598, MEASUREMENT//21492241, MEASUREMENT//21490852]
  respiratory_rate: MEASUREMENT//3024171
  temperature: MEASUREMENT//3020891
  spo2: MEASUREMENT//40762499
  fio2:
    - {codes: MEASUREMENT//3020716, at_most: 1, unit: fraction}
    - {codes: MEASUREMENT//3020716, unit: "%"}
  gcs: MEASUREMENT//3032652
  gcs_eye: MEASUREMENT//3016335
  gcs_verbal: MEASUREMENT//3009094
  gcs_motor: MEASUREMENT//3008223
  urine_output: MEASUREMENT//3014315

  # Gases of unstated blood (3027315, 3013290, 3013502) can be venous, and are left to the site.
  ph: [MEASUREMENT//3019977, MEASUREMENT//3010421]
  pao2: MEASUREMENT//3027801
  paco2: MEASUREMENT//3027946
  sao2: MEASUREMENT//3016502
  base_excess: MEASUREMENT//3012501
  lactate: [MEASUREMENT//3047181, MEASUREMENT//3014111]
  ionised_calcium: MEASUREMENT//3021119
  methaemoglobin: MEASUREMENT//3007930

  sodium: [MEASUREMENT//3019550, MEASUREMENT//3000285]
  potassium: [MEASUREMENT//3023103, MEASUREMENT//3005456]
  chloride: [MEASUREMENT//3014576, MEASUREMENT//3018572]
  bicarbonate: [MEASUREMENT//3016293, MEASUREMENT//3006576, MEASUREMENT//3015632]
  urea_nitrogen: [MEASUREMENT//3013682, MEASUREMENT//3004295]
  creatinine: MEASUREMENT//3016723
  glucose: [MEASUREMENT//3004501, MEASUREMENT//3000483]
  calcium: MEASUREMENT//3006906
  magnesium: MEASUREMENT//3001420
  phosphate: MEASUREMENT//3011904
  albumin: MEASUREMENT//3024561
  alkaline_phosphatase: MEASUREMENT//3035995
  alt: MEASUREMENT//3006923
  ast: MEASUREMENT//3013721
  bilirubin: MEASUREMENT//3024128
  direct_bilirubin: MEASUREMENT//3027597
  creatine_kinase: MEASUREMENT//3007220
  ck_mb: MEASUREMENT//3005785
  troponin_t: MEASUREMENT//3019800
  troponin_i: MEASUREMENT//3021337
  crp: MEASUREMENT//3020460

  haemoglobin: MEASUREMENT//3000963
  haematocrit: [MEASUREMENT//3023314, MEASUREMENT//3009542]
  platelets: [MEASUREMENT//3024929, MEASUREMENT//3007461]
  leukocytes: [MEASUREMENT//3000905, MEASUREMENT//3010813]
  neutrophils: MEASUREMENT//3008342
  lymphocytes: MEASUREMENT//3037511
  bands: MEASUREMENT//3004809
  mch: MEASUREMENT//3012030
  mchc: MEASUREMENT//3009744
  mcv: MEASUREMENT//3023599
  inr: MEASUREMENT//3022217
  ptt: MEASUREMENT//3018677
  fibrinogen: MEASUREMENT//3016407

related:
  creatinine: MEASUREMENT//46236952
  pao2: MEASUREMENT//3027315
  paco2: MEASUREMENT//3013290
  sao2: MEASUREMENT//3013502
  haematocrit: MEASUREMENT//3050746

# Units that a row gives only as a concept.
spellings:
  K/uL: "8848"
  /uL: "8784"
  U/L: ["8645", "8923"]
  s: "8555"
  /min: "8483"
  mL: "8587"
  mg/L: "8751"
  ng/mL: "8842"
  pg: "8564"
  fL: "8583"
