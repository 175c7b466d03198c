# The challenge gives no discharge, death, drug or culture.
concepts:
  icu_admission: ICU_ADMISSION
  hospital_admission: HOSPITAL_ADMISSION
  surgical_admission: ICU_TYPE//Surgical

  age: [{codes: AGE, above: 99, value: 90}, AGE]
  female: GENDER//F
  male: GENDER//M

  heart_rate: VITAL//hr
  systolic_pressure: VITAL//sbp
  diastolic_pressure: VITAL//dbp
  mean_pressure: VITAL//map
  respiratory_rate: VITAL//resp
  temperature: VITAL//temp
  spo2: VITAL//o2sat
  etco2: VITAL//etco2
  fio2: {codes: LAB//fio2, above: 0, at_most: 1, unit: fraction}

  ph: LAB//ph
  paco2: LAB//paco2
  sao2: LAB//sao2
  base_excess: LAB//baseexcess
  lactate: LAB//lactate

  # One column holds total calcium in mg/dL and ionised calcium in mmol/L.
  calcium: {codes: LAB//calcium, above: 3}
  ionised_calcium: {codes: LAB//calcium, at_most: 2, unit: mmol/L}
  potassium: LAB//potassium
  chloride: LAB//chloride
  bicarbonate: LAB//hco3
  urea_nitrogen: LAB//bun
  creatinine: LAB//creatinine
  glucose: LAB//glucose
  magnesium: LAB//magnesium
  phosphate: LAB//phosphate
  alkaline_phosphatase: LAB//alkalinephos
  ast: LAB//ast
  bilirubin: LAB//bilirubin_total
  direct_bilirubin: LAB//bilirubin_direct
  troponin_i: LAB//troponini

  haemoglobin: LAB//hgb
  haematocrit: LAB//hct
  platelets: LAB//platelets
  leukocytes: LAB//wbc
  ptt: LAB//ptt
  fibrinogen: LAB//fibrinogen
