# Results come from labevents alone: chartevents repeats them. Not mapped, on purpose: 227510 (what is left of a tube
# feed, not urine), 226253 (the SpO2 alarm's limit), 224688 (the ventilator's set rate) and 224027 (how the skin feels).
concepts:
  hospital_admission: HOSPITAL_ADMISSION//*
  hospital_discharge: HOSPITAL_DISCHARGE//*
  icu_admission: ICU_ADMISSION//*
  icu_discharge: ICU_DISCHARGE//*
  elective_admission: HOSPITAL_ADMISSION//ELECTIVE//*
  surgical_admission: [SERVICE//*SURG, SERVICE//ORTHO]

  age: {codes: [HOSPITAL_ADMISSION//*, ICU_ADMISSION//*], value: age}
  female: GENDER//F
  male: GENDER//M
  weight: {codes: [LAB//226512//*, LAB//224639//*], unit: kg}
  height: [{codes: LAB//226730//*, unit: cm}]

  heart_rate: LAB//220045//*
  systolic_pressure: [LAB//220050//*, LAB//220179//*, LAB//225309//*]
  diastolic_pressure: [LAB//220051//*, LAB//220180//*, LAB//225310//*]
  mean_pressure: [LAB//220052//*, LAB//220181//*, LAB//225312//*]
  respiratory_rate: [LAB//220210//*, LAB//224690//*]
  temperature:
    - {codes: LAB//223761//*, unit: degF}
    - {codes: LAB//223762//*, above: 70, unit: degF}  # Entered in the other scale's field.
    - {codes: LAB//223762//*, unit: degC}
  spo2: LAB//220277//*
  fio2:
    - {codes: &oxygen [LAB//223835//*, LAB//50816//*], at_most: 1, unit: fraction}
    - {codes: *oxygen, unit: "%"}
  etco2: LAB//228640//*
  gcs_eye: LAB//220739//*
  gcs_verbal: LAB//223900//*
  gcs_motor: LAB//223901//*
  urine_output:
    - codes:
        - SUBJECT_FLUID_OUTPUT//22655[789]//*
        - SUBJECT_FLUID_OUTPUT//22656[013457]//*
        - SUBJECT_FLUID_OUTPUT//226584//*
        - SUBJECT_FLUID_OUTPUT//227489//*
    - {codes: SUBJECT_FLUID_OUTPUT//227488//*, times: -1}  # Irrigant, which comes out again under 227489.

  ph: LAB//50820//*
  pao2: LAB//50821//*
  paco2: LAB//50818//*
  sao2: LAB//50817//*
  base_excess: LAB//50802//*
  lactate: LAB//50813//*
  ionised_calcium: LAB//50808//*
  methaemoglobin: LAB//50814//*

  sodium: LAB//50983//*
  potassium: LAB//50971//*
  chloride: LAB//50902//*
  bicarbonate: LAB//50882//*
  urea_nitrogen: LAB//51006//*
  creatinine: LAB//50912//*
  glucose: [LAB//50931//*, LAB//50809//*]
  calcium: LAB//50893//*
  magnesium: LAB//50960//*
  phosphate: LAB//50970//*
  albumin: [LAB//50862//*, LAB//53085//*]
  alkaline_phosphatase: [LAB//50863//*, LAB//53086//*]
  alt: LAB//50861//*
  ast: LAB//50878//*
  bilirubin: [LAB//50885//*, LAB//53089//*]
  direct_bilirubin: LAB//50883//*
  creatine_kinase: LAB//50910//*
  ck_mb: LAB//50911//*
  troponin_t: LAB//51003//*
  crp: LAB//50889//*

  haemoglobin: LAB//51222//*
  haematocrit: LAB//51221//*
  platelets: LAB//51265//*
  leukocytes: LAB//51301//*
  neutrophils: LAB//51256//*
  lymphocytes: LAB//51244//*
  bands: LAB//51144//*
  mch: LAB//51248//*
  mchc: LAB//51249//*
  mcv: LAB//51250//*
  inr: LAB//51237//*
  ptt: LAB//51275//*
  fibrinogen: LAB//51214//*

  norepinephrine: [INFUSION_RATE//221906, {codes: INFUSION_END//221906, value: 0}]
  epinephrine: [INFUSION_RATE//221289, {codes: INFUSION_END//221289, value: 0}]
  dopamine: [INFUSION_RATE//221662, {codes: INFUSION_END//221662, value: 0}]
  dobutamine: [INFUSION_RATE//221653, {codes: INFUSION_END//221653, value: 0}]
  phenylephrine: [INFUSION_RATE//221749, {codes: INFUSION_END//221749, value: 0}]
  vasopressin: [INFUSION_RATE//222315, {codes: INFUSION_END//222315, value: 0}]
  ventilation: [{codes: PROCEDURE//START//225792, value: 1}, {codes: PROCEDURE//END//225792, value: 0}]
  dialysis:
    - {codes: [PROCEDURE//START//225441, "PROCEDURE//START//22580[2359]", PROCEDURE//START//225955], value: 1}
    - {codes: [PROCEDURE//END//225441, "PROCEDURE//END//22580[2359]", PROCEDURE//END//225955], value: 0}

  culture: [MICROBIOLOGY//*, SUSCEPTIBILITY//*]
  antibiotic:
    codes: PRESCRIPTION//*
    by_name: true
    not_mentions: [cream, gel, oint, ophth, otic, desensiti]
    not_text: [OU, OS, OD, AU, AS, AD, TP, "*EYE*", "*EAR*"]  # Routes to the eye, the ear and the skin.
