# The challenge gives no discharge from intensive care, and no drugs or cultures.
concepts:
  icu_admission: ICU_ADMISSION
  hospital_discharge: HOSPITAL_DISCHARGE//*
  surgical_admission: [ICU_TYPE//Surgical, ICU_TYPE//Cardiac surgery]

  age: AGE
  female: GENDER//F
  male: GENDER//M
  weight: VITAL//Weight
  height: VITAL//Height

  heart_rate: VITAL//HR
  systolic_pressure: [VITAL//SysABP, VITAL//NISysABP]
  diastolic_pressure: [VITAL//DiasABP, VITAL//NIDiasABP]
  mean_pressure: [VITAL//MAP, VITAL//NIMAP]
  respiratory_rate: VITAL//RespRate
  temperature: VITAL//Temp
  fio2: {codes: SUPPORT//FiO2, unit: fraction}
  gcs: VITAL//GCS
  urine_output: VITAL//Urine
  ventilation: SUPPORT//MechVent  # It is charted while it lasts, and its end is not.

  ph: LAB//pH
  pao2: LAB//PaO2
  paco2: LAB//PaCO2
  sao2: LAB//SaO2
  lactate: LAB//Lactate

  sodium: LAB//Na
  potassium: LAB//K
  bicarbonate: LAB//HCO3
  urea_nitrogen: LAB//BUN
  creatinine: LAB//Creatinine
  glucose: LAB//Glucose
  magnesium: {codes: LAB//Mg, unit: mg/dL}  # The challenge says mmol/L, but the median is 2.0, as in MIMIC's mg/dL.
  albumin: LAB//Albumin
  alkaline_phosphatase: LAB//ALP
  alt: LAB//ALT
  ast: LAB//AST
  bilirubin: LAB//Bilirubin
  troponin_t: LAB//TroponinT
  troponin_i: LAB//TroponinI

  haematocrit: LAB//HCT
  platelets: LAB//Platelets
  leukocytes: LAB//WBC
