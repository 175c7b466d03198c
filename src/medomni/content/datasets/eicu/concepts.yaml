spellings:
  K/uL: K/mcL
  mmHg: mm Hg

concepts:
  hospital_admission: HOSPITAL_ADMISSION
  hospital_discharge: [HOSPITAL_DISCHARGE//Alive, HOSPITAL_DISCHARGE//Expired]
  # A stay with no status has no known end, so that it is never counted as survived.
  icu_admission: ICU_ADMISSION//*
  icu_discharge: [ICU_DISCHARGE//Alive, ICU_DISCHARGE//Expired]
  elective_admission: ADMISSION_DIAGNOSIS//Elective|Yes
  surgical_admission: ADMISSION_DIAGNOSIS//Was the patient admitted from the O.R.*|Yes

  age: AGE
  female: GENDER//F
  male: GENDER//M
  weight:
    - {codes: [WEIGHT, FLUIDS//Weight//Bodyweight (kg)], above: 0, unit: kg}
  height: {codes: HEIGHT, above: 20}

  heart_rate: [MONITOR//heartrate, CHART//Heart Rate//Heart Rate, EXAM//*/HR Current]
  systolic_pressure: [MONITOR//*systolic, CHART//*Invasive BP Systolic, EXAM//*/BP (systolic) Current]
  diastolic_pressure: [MONITOR//*diastolic, CHART//*Invasive BP Diastolic, EXAM//*/BP (diastolic) Current]
  mean_pressure: [MONITOR//*mean, CHART//*Invasive BP Mean, CHART//*MAP (mmHg)//Value]
  respiratory_rate:
    - MONITOR//respiration
    - CHART//Respiratory Rate//Respiratory Rate
    - RESPIRATORY//Total RR
    - EXAM//*/Resp Current
  temperature:
    - {codes: [MONITOR//temperature, CHART//Temperature//Temperature (C)], at_most: 50}
    - {codes: MONITOR//temperature, unit: degF}  # Some monitors send Fahrenheit.
  spo2: [MONITOR//sao2, CHART//O2 Saturation//O2 Saturation, CHART//SpO2//Value, EXAM//*/O2 Sat% Current]
  etco2: MONITOR//etco2
  fio2:  # A value between 1 and 20 is a flow of oxygen.
    - {codes: &oxygen [RESPIRATORY//FiO2, RESPIRATORY//FIO2 (%), LAB//FiO2, EXAM//*/FiO2%], above: 20}
    - {codes: *oxygen, above: 0.2, at_most: 1, unit: fraction}
  gcs: [CHART//Glasgow coma score//GCS Total, CHART//Score (Glasgow Coma Scale)//Value, "EXAM//Neurologic/GCS/[3-9]", "EXAM//Neurologic/GCS/1[0-5]"]
  gcs_eye: [CHART//Glasgow coma score//Eyes, EXAM//Neurologic/GCS/Eyes Score/*]
  gcs_verbal: [CHART//Glasgow coma score//Verbal, EXAM//Neurologic/GCS/Verbal Score/*]
  gcs_motor: [CHART//Glasgow coma score//Motor, EXAM//Neurologic/GCS/Motor Score/*]
  urine_output:
    codes:
      - FLUIDS//Output (ml)//Urine
      - FLUIDS//Output (ml)//URINE CATHETER
      - FLUIDS//Output (ml)//*Urine Output*
      - FLUIDS//Output (ml)//Urine, void*
      - FLUIDS//Output (ml)//Voided Amount
      - FLUIDS//Output (ml)//Foley*
      - FLUIDS//Output (ml)//Urinary Catheter Output*
      - FLUIDS//Output (ml)//Indwelling Catheter Output
      - FLUIDS//Output (ml)//Output (m?)-Urethral Catheter*
    not_mentions: [occurrence, count]
    unit: mL

  ph: LAB//pH
  pao2: LAB//paO2
  paco2: LAB//paCO2
  sao2: LAB//O2 Sat (%)
  base_excess: LAB//Base Excess
  lactate: LAB//lactate
  ionised_calcium:  # No living patient has under 2 mg/dL, so such a value is in mmol/L.
    - {codes: LAB//ionized calcium, at_most: 2, unit: mmol/L}
    - LAB//ionized calcium
  methaemoglobin: LAB//Methemoglobin

  sodium: LAB//sodium
  potassium: LAB//potassium
  chloride: LAB//chloride
  bicarbonate: LAB//bicarbonate
  urea_nitrogen: LAB//BUN
  creatinine: LAB//creatinine
  glucose: [LAB//glucose, LAB//bedside glucose]
  calcium: LAB//calcium
  magnesium: LAB//magnesium
  phosphate: LAB//phosphate
  albumin: LAB//albumin
  alkaline_phosphatase: LAB//alkaline phos.
  alt: LAB//ALT (SGPT)
  ast: LAB//AST (SGOT)
  bilirubin: LAB//total bilirubin
  direct_bilirubin: LAB//direct bilirubin
  creatine_kinase: LAB//CPK
  ck_mb: LAB//CPK-MB
  troponin_t: LAB//troponin - T
  troponin_i: LAB//troponin - I
  crp: [LAB//CRP, LAB//CRP-hs]

  haemoglobin: LAB//Hgb
  haematocrit: LAB//Hct
  platelets: LAB//platelets x 1000
  leukocytes: LAB//WBC x 1000
  neutrophils: LAB//-polys
  lymphocytes: LAB//-lymphs
  bands: LAB//-bands
  mch: LAB//MCH
  mchc: LAB//MCHC
  mcv: LAB//MCV
  inr: {codes: LAB//PT - INR, times: 1}
  ptt: LAB//PTT
  fibrinogen: LAB//fibrinogen

  # A rate in mL/h, or with no unit, is left out: its concentration is not known.
  norepinephrine: &dosed {codes: INFUSION_PER_KG//*, by_name: true}
  epinephrine: *dosed
  dopamine: *dosed
  dobutamine: *dosed
  phenylephrine: *dosed
  vasopressin:
    - {codes: INFUSION//*(units/min), by_name: true, at_most: 2, unit: units/min}
    - {codes: INFUSION//*(units/hr), by_name: true, unit: units/h}
  ventilation:
    - {codes: [CARE_PLAN//Ventilation//Ventilated*, "TREATMENT//*|mechanical ventilation*"], not_mentions: non-invasive, value: 1}
    - {codes: [CARE_PLAN//Ventilation//Spontaneous*, CARE_PLAN//Ventilation//Non-invasive*, TREATMENT//*|endotracheal tube removal], value: 0}
  dialysis:
    codes: ["TREATMENT//renal|dialysis|hemodialysis*", "TREATMENT//renal|dialysis|peritoneal*", "TREATMENT//renal|dialysis|C ? V H*", "TREATMENT//renal|dialysis|SLED"]
    value: 1

  culture: [CULTURE//*, "TREATMENT//*|cultures", "TREATMENT//*|cultures|*"]
  antibiotic:
    - codes: MEDICATION//*
      by_name: true
      not_mentions: [cream, gel, oint, ophth, otic]
      not_text: &local [TOP*, Top*, TP, "*EYE*", "*Eye*", "OPH*", "Oph*"]
    # An order with no name has a drug's number. These are the numbers of the antibiotics that the demo names.
    - codes:
        [MEDICATION//HICL 3976, MEDICATION//HICL 3996, MEDICATION//HICL 4042, MEDICATION//HICL 4044,
         MEDICATION//HICL 4157, MEDICATION//HICL 4704, MEDICATION//HICL 6071, MEDICATION//HICL 6334,
         MEDICATION//HICL 8259, MEDICATION//HICL 8466, MEDICATION//HICL 8738, MEDICATION//HICL 10093,
         MEDICATION//HICL 10132, MEDICATION//HICL 11254, MEDICATION//HICL 12383, MEDICATION//HICL 12384,
         MEDICATION//HICL 25040, MEDICATION//HICL 26808, MEDICATION//HICL 32900, MEDICATION//HICL 33094,
         MEDICATION//HICL 35282, MEDICATION//HICL 37021, MEDICATION//HICL 37442]
      not_text: *local
    - codes: ["TREATMENT//*antibacterials*", "TREATMENT//*antibiotics*"]
      not_mentions: [topical, inhaled]

related:
  urine_output: [FLUIDS//Output (ml)//*, EXAM//*/Urine]
  norepinephrine: &pressors ["INFUSION//*", "TREATMENT//*vasopressors*"]
  epinephrine: *pressors
  dopamine: *pressors
  dobutamine: ["INFUSION//*", "TREATMENT//*inotropic*"]
  phenylephrine: *pressors
  vasopressin: *pressors
  ventilation: [RESPIRATORY//*, CARE_PLAN//Airway//*, CARE_PLAN//Ventilation//*]
  dialysis: ["TREATMENT//*dialysis*", FLUIDS//Dialysis (ml)//*]
  antibiotic: ["TREATMENT//infectious diseases|medications*", MEDICATION//HICL *]
