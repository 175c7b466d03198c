# CASE//preop_* is the last result before surgery, which the table of labs can also hold under its own time.
concepts:
  hospital_admission: HOSPITAL_ADMISSION
  hospital_discharge: HOSPITAL_DISCHARGE//*
  surgical_admission: SURGERY_START

  age: AGE
  female: GENDER//F
  male: GENDER//M
  weight: CASE//weight
  height: CASE//height

  # VitalDB calls its gases arterial. Some before surgery look venous: a twentieth have under 32 mmHg of oxygen.
  ph: [LAB//ph, CASE//preop_ph]
  pao2: [LAB//po2, CASE//preop_pao2]
  paco2: [LAB//pco2, CASE//preop_paco2]
  sao2:
    - {codes: &saturation [LAB//sao2, CASE//preop_sao2], above: 100, at_most: 101, value: 100}  # An analyser's rounding.
    - {codes: *saturation}
  base_excess: [LAB//be, CASE//preop_be]
  lactate: LAB//lac
  ionised_calcium: LAB//ica

  sodium: [LAB//na, CASE//preop_na]
  potassium: [LAB//k, CASE//preop_k]
  chloride: LAB//cl
  bicarbonate: [LAB//hco3, CASE//preop_hco3]
  urea_nitrogen: [LAB//bun, CASE//preop_bun]
  creatinine: [LAB//cr, CASE//preop_cr]
  glucose: [LAB//gluc, CASE//preop_gluc]
  albumin: [LAB//alb, CASE//preop_alb]
  alt: [LAB//alt, CASE//preop_alt]
  ast: [LAB//ast, CASE//preop_ast]
  bilirubin: LAB//tbil
  crp: {codes: LAB//crp, unit: mg/dL}

  haemoglobin: [LAB//hb, CASE//preop_hb]
  haematocrit: LAB//hct
  platelets: [LAB//plt, CASE//preop_plt]
  leukocytes: LAB//wbc
  inr: LAB//ptinr
  ptt: [LAB//aptt, CASE//preop_aptt]
  fibrinogen: LAB//fib

related:
  creatinine: [LAB//gfr, LAB//ccr]
  inr: [LAB//pt%, LAB//ptsec, CASE//preop_pt]
  weight: CASE//bmi
  height: CASE//bmi
