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
  height: {codes: LAB//226730//*, unit: cm}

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
  pao2: {codes: LAB//50821//*, beside: &arterial {codes: LAB//52033//*, text: ART.}}
  paco2: {codes: LAB//50818//*, beside: *arterial}
  sao2: {codes: LAB//50817//*, beside: *arterial}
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
  epinephrine:
    - codes: [INFUSION_RATE//221289, INFUSION_RATE//229617]
    - {codes: [INFUSION_END//221289, INFUSION_END//229617], value: 0}
  dopamine: [INFUSION_RATE//221662, {codes: INFUSION_END//221662, value: 0}]
  dobutamine: [INFUSION_RATE//221653, {codes: INFUSION_END//221653, value: 0}]
  phenylephrine:
    - codes: [INFUSION_RATE//221749, "INFUSION_RATE//22963[012]"]
    - {codes: [INFUSION_END//221749, "INFUSION_END//22963[012]"], value: 0}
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
    # The text begins with the route. These are to the eye, the ear and the skin.
    not_text: ["O[USD]", "O[USD] *", "A[USD]", "A[USD] *", TP, TP *, "*EYE*", "*EAR*"]

# The same result from the ICU's chart or another analyser, what is worked out from it, and the comments on it.
related:
  ph: [LAB//223830//*, LAB//220274//*, LAB_COMMENT//50820]
  pao2: [LAB//220224//*, LAB//226063//*, LAB_COMMENT//50821]
  paco2: [LAB//220235//*, LAB//226062//*, LAB_COMMENT//50818]
  sao2: [LAB//220227//*, LAB_COMMENT//50817]
  base_excess: [LAB//224828//*, LAB_COMMENT//50802]
  lactate: [LAB//225668//*, LAB//52442//*, LAB_COMMENT//52442, LAB_COMMENT//50813]
  ionised_calcium: [LAB//225667//*, LAB_COMMENT//50808]
  sodium: [LAB//50824//*, LAB_COMMENT//50824, LAB//52623//*, LAB_COMMENT//52623, LAB//220645//*, LAB//226534//*,
    LAB_COMMENT//50983]
  potassium: [LAB//50822//*, LAB_COMMENT//50822, LAB//52610//*, LAB_COMMENT//52610, LAB//227442//*, LAB//227464//*,
    LAB_COMMENT//50971]
  chloride: [LAB//50806//*, LAB_COMMENT//50806, LAB//52535//*, LAB_COMMENT//52535, LAB//220602//*, LAB//226536//*,
    LAB_COMMENT//50902]
  bicarbonate: [LAB//50803//*, LAB_COMMENT//50803, LAB//50804//*, LAB_COMMENT//50804, LAB//227443//*,
    LAB_COMMENT//50882]
  urea_nitrogen: [LAB//52647//*, LAB_COMMENT//52647, LAB//225624//*, LAB_COMMENT//51006]
  creatinine: [LAB//52546//*, LAB_COMMENT//52546, LAB//52024//*, LAB_COMMENT//52024, LAB//50920//*, LAB_COMMENT//50920,
    LAB//220615//*, LAB//229761//*, LAB_COMMENT//50912]
  glucose: [LAB//52569//*, LAB_COMMENT//52569, LAB//220621//*, LAB//225664//*, LAB//226537//*, LAB_COMMENT//50931,
    LAB_COMMENT//50809]
  calcium: [LAB//225625//*, LAB_COMMENT//50893]
  magnesium: [LAB//220635//*, LAB_COMMENT//50960]
  phosphate: [LAB//225677//*, LAB_COMMENT//50970]
  albumin: [LAB//227456//*, LAB_COMMENT//50862, LAB_COMMENT//53085]
  alkaline_phosphatase: [LAB//225612//*, LAB_COMMENT//50863, LAB_COMMENT//53086]
  alt: [LAB//220644//*, LAB_COMMENT//50861]
  ast: [LAB//220587//*, LAB_COMMENT//50878]
  bilirubin: [LAB//50884//*, LAB_COMMENT//50884, LAB//225690//*, LAB_COMMENT//50885, LAB_COMMENT//53089]
  direct_bilirubin: [LAB//50884//*, LAB_COMMENT//50884, LAB//225651//*, LAB_COMMENT//50883]
  creatine_kinase: [LAB//225634//*, LAB_COMMENT//50910]
  ck_mb: [LAB//50908//*, LAB_COMMENT//50908, LAB//227445//*, LAB_COMMENT//50911]
  troponin_t: [LAB//227429//*, LAB_COMMENT//51003]
  crp: [LAB//227444//*, LAB_COMMENT//50889]
  haemoglobin: [LAB//50811//*, LAB_COMMENT//50811, LAB//220228//*, LAB_COMMENT//51222]
  haematocrit: [LAB//50810//*, LAB_COMMENT//50810, LAB//220545//*, LAB//226540//*, LAB_COMMENT//51221]
  platelets: [LAB//51266//*, LAB_COMMENT//51266, LAB//227457//*, LAB_COMMENT//51265]
  leukocytes: [LAB//51300//*, LAB_COMMENT//51300, LAB//220546//*, LAB_COMMENT//51301]
  neutrophils: [LAB//52075//*, LAB_COMMENT//52075, LAB//225643//*, LAB_COMMENT//51256]
  lymphocytes: [LAB//51133//*, LAB_COMMENT//51133, LAB//225641//*, LAB_COMMENT//51244]
  bands: [LAB//225638//*, LAB_COMMENT//51144]
  inr: [LAB//51274//*, LAB_COMMENT//51274, LAB//227467//*, LAB//227465//*, LAB_COMMENT//51237]
  ptt: [LAB//227466//*, LAB_COMMENT//51275]
  fibrinogen: [LAB//227468//*, LAB_COMMENT//51214]
  methaemoglobin: [LAB_COMMENT//50814]
  mch: [LAB_COMMENT//51248]
  mchc: [LAB_COMMENT//51249]
  mcv: [LAB_COMMENT//51250]
  weight: [LAB//226531//*, SUBJECT_WEIGHT_AT_INFUSION//KG, Weight*, BMI*]
  height: [LAB//226707//*, Height*, BMI*]
  norepinephrine: INFUSION_START//221906
  epinephrine: [INFUSION_START//221289, INFUSION_START//229617]
  dopamine: INFUSION_START//221662
  dobutamine: INFUSION_START//221653
  phenylephrine: [INFUSION_START//221749, "INFUSION_START//22963[012]"]
  vasopressin: INFUSION_START//222315
