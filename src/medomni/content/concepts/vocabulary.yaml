# `possible` is wide, so that no real extreme is lost. `reference` is for adults of either sex; laboratories differ.
# `median` tells a wrong unit, and `names` finds codes for `medomni studio concepts`.
spellings:
  /min: [bpm, 1/min, per minute, beats/min, breaths/min, insp/min, "{beats}/min", "{breaths}/min"]
  mmHg: [torr]
  degC: [C, Cel, deg. C, celsius]
  degF: [F, deg. F, fahrenheit]
  "%": [percent]
  K/uL: [10^3/uL, 10*3/uL, x10^3/uL, 10^9/L, 10*9/L, x10^9/L, /nL, ×1000/uL, K/mm3, 10*3/mm3, x10E3/uL, thou/uL]
  g/dL: [gm/dL]
  /uL: [/mm3, "#/uL", cells/uL]
  U/L: [IU/L, units/L]
  s: [sec, seconds]
  mL: [cc]
  years: [year, yr, y]
  in: [inch, inches, in_us, in_i]
  lb: [lbs, lb_av, lb_us, pounds]
  units/min: [U/min]
  units/h: [units/hour, units/hr, U/h]

concepts:
  # The stay. A death is MEDS_DEATH in every dataset.
  hospital_admission: {description: Admitted to hospital, names: [hospital admission]}
  hospital_discharge: {description: "Left hospital, alive or dead", names: [hospital discharge]}
  icu_admission: {description: Admitted to intensive care, names: [icu admission, unit admission]}
  icu_discharge: {description: "Left intensive care, alive or dead", names: [icu discharge, unit discharge]}
  elective_admission: {description: The admission was planned, names: [elective]}
  surgical_admission: {description: Under the care of surgeons}

  # The patient
  age: {description: Age at admission, loinc: 30525-0, unit: years, possible: [0, 125], units: {months: 0.0833333, days: 0.00273785}, names: [age]}
  female: {description: Female sex, names: [female, gender f*, sex f*]}
  male: {description: Male sex, names: [male, gender m*, sex m*]}
  weight: {description: Weight, loinc: 29463-7, unit: kg, possible: [0.3, 500], median: [50, 105], units: {lb: 0.45359237, g: 0.001}, names: [weight]}
  height: {description: Height, loinc: 8302-2, unit: cm, possible: [20, 260], median: [150, 185], units: {in: 2.54, m: 100}, names: [height]}

  # At the bedside
  heart_rate: {description: Heart rate, loinc: 8867-4, unit: /min, possible: [0, 350], reference: [60, 100], median: [60, 110], monitored: true, names: [heart rate, heartrate, pulse, HR]}
  systolic_pressure: {description: Systolic blood pressure, loinc: 8480-6, <<: &pressure {unit: mmHg, units: &kPa {kPa: 7.50062}, monitored: true}, possible: [1, 375], reference: [90, 130], median: [95, 150], names: [systolic, SBP, sysabp]}
  diastolic_pressure: {description: Diastolic blood pressure, loinc: 8462-4, <<: *pressure, possible: [1, 300], reference: [60, 85], median: [45, 90], names: [diastolic, DBP, diasabp]}
  mean_pressure: {description: Mean arterial pressure, loinc: 8478-0, <<: *pressure, possible: [1, 300], reference: [70, 100], median: [65, 105], names: [mean arterial, pressure mean, mean blood pressure, MAP, MBP]}
  respiratory_rate: {description: Breathing rate, loinc: 9279-1, unit: /min, possible: [0, 120], reference: [12, 20], median: [12, 26], monitored: true, names: [respiratory rate, resprate, resp rate, respiration, breathing rate, RR]}
  temperature: {description: Body temperature, loinc: 8310-5, unit: degC, possible: [14, 46], reference: [36.1, 37.8], median: [35.5, 38.5], units: {degF: {times: 0.5555555555555556, plus: -17.77777777777778}}, monitored: true, names: [temp]}
  spo2: {description: Oxygen saturation by pulse oximetry, loinc: 59408-5, <<: &share {unit: "%", units: {fraction: 100}}, possible: [1.01, 100], reference: [95, 100], median: [90, 100], monitored: true, names: [spo2, pulseox, pulse oximetry, o2sat, o2 saturation]}
  fio2: {description: Inspired oxygen, loinc: 3150-0, <<: *share, possible: [20, 100], median: [21, 80], monitored: true, names: [fio2, inspired o2, inspired oxygen]}
  etco2: {description: End-tidal carbon dioxide, loinc: 19891-1, <<: *pressure, possible: [0, 150], reference: [35, 45], median: [25, 48], names: [etco2, end tidal]}
  gcs: {description: Glasgow Coma Scale, loinc: 9269-2, possible: [3, 15], reference: [15, 15], median: [7, 15], names: [GCS, glasgow]}
  gcs_eye: {description: "Glasgow Coma Scale, eyes", loinc: 9267-6, possible: [1, 4], reference: [4, 4], names: [eye opening, gcs eye]}
  gcs_verbal: {description: "Glasgow Coma Scale, speech", loinc: 9270-0, possible: [1, 5], reference: [5, 5], names: [verbal response, gcs verbal]}
  gcs_motor: {description: "Glasgow Coma Scale, movement", loinc: 9268-4, possible: [1, 6], reference: [6, 6], names: [motor response, gcs motor]}
  # Fluid that was run into the bladder is a negative volume.
  urine_output: {description: Urine since the last entry, loinc: 9187-6, unit: mL, possible: [-20000, 20000], median: [20, 600], units: {L: 1000}, monitored: true, names: [urine output, urine, foley]}

  # Arterial blood gases
  ph: {description: Blood pH, loinc: 11558-4, possible: [6.3, 8.2], reference: [7.35, 7.45], median: [7.25, 7.5], names: [pH]}
  pao2: {description: Arterial oxygen tension, loinc: 2703-7, unit: mmHg, possible: [5, 800], reference: [75, 100], median: [60, 250], units: *kPa, names: [pao2, po2]}
  paco2: {description: Arterial carbon dioxide tension, loinc: 2019-8, unit: mmHg, possible: [5, 250], reference: [35, 45], median: [30, 55], units: *kPa, names: [paco2, pco2]}
  sao2: {description: Arterial oxygen saturation, loinc: 2708-6, <<: *share, possible: [1.01, 100], reference: [95, 100], median: [85, 100], names: [sao2, oxygen saturation]}
  base_excess: {description: Base excess, loinc: 11555-0, <<: &ion {unit: mmol/L, units: {mEq/L: 1}}, possible: [-50, 50], reference: [-2, 2], names: [base excess, baseexcess]}
  lactate: {description: Lactate, loinc: 32693-4, unit: mmol/L, possible: [0, 50], reference: [0.5, 2], median: [0.8, 4], units: {mg/dL: 0.11101, mEq/L: 1}, names: [lactate, lactic acid]}
  ionised_calcium: {description: Ionised calcium, loinc: 1994-3, unit: mmol/L, possible: [0.1, 4], reference: [1.12, 1.32], median: [0.95, 1.4], units: {mg/dL: 0.2495, mEq/L: 0.5}, names: [ionized calcium, ionised calcium, free calcium]}
  methaemoglobin: {description: Methaemoglobin, loinc: 2614-6, <<: *share, possible: [0, 100], reference: [0, 2], names: [methemoglobin, methaemoglobin, methb]}

  # Chemistry
  sodium: {description: Sodium, loinc: 2951-2, <<: *ion, possible: [80, 215], reference: [135, 145], median: [132, 146], names: [sodium, Na]}
  potassium: {description: Potassium, loinc: 2823-3, <<: *ion, possible: [0.5, 15], reference: [3.5, 5.1], median: [3.5, 4.8], names: [potassium, K]}
  chloride: {description: Chloride, loinc: 2075-0, <<: *ion, possible: [40, 180], reference: [98, 107], median: [95, 112], names: [chloride, Cl]}
  bicarbonate: {description: Bicarbonate, loinc: 1963-8, <<: *ion, possible: [0, 70], reference: [22, 29], median: [19, 30], names: [bicarb, hco3]}
  urea_nitrogen: {description: Urea nitrogen, loinc: 3094-0, unit: mg/dL, possible: [0, 350], reference: [7, 20], median: [10, 40], units: {mmol/L: 2.8014}, names: [urea, BUN]}
  creatinine: {description: Creatinine, loinc: 2160-0, unit: mg/dL, possible: [0.05, 40], reference: [0.6, 1.2], median: [0.5, 2.5], units: {umol/L: 0.011312217, mg/L: 0.1}, names: [creat, Cr]}
  glucose: {description: Glucose, loinc: 2345-7, unit: mg/dL, possible: [1, 2700], reference: [70, 110], median: [85, 190], units: {mmol/L: 18.016}, names: [gluc]}
  calcium: {description: Total calcium, loinc: 17861-6, unit: mg/dL, possible: [1, 30], reference: [8.5, 10.3], median: [7.5, 10.2], units: {mmol/L: 4.008, mEq/L: 2.004}, names: [calcium, Ca]}
  magnesium: {description: Magnesium, loinc: 19123-9, unit: mg/dL, possible: [0.1, 20], reference: [1.6, 2.6], median: [1.75, 2.5], units: {mmol/L: 2.4305, mEq/L: 1.21525}, names: [magnesium]}
  phosphate: {description: Phosphate, loinc: 2777-1, unit: mg/dL, possible: [0, 40], reference: [2.5, 4.5], median: [2.4, 5], units: {mmol/L: 3.097}, names: [phosphate, phosphorus]}
  albumin: {description: Albumin, loinc: 1751-7, unit: g/dL, possible: [0.3, 8], reference: [3.5, 5.2], median: [2.2, 4.8], units: &per_litre {g/L: 0.1}, names: [albumin, alb]}
  alkaline_phosphatase: {description: Alkaline phosphatase, loinc: 6768-6, <<: &enzyme {unit: U/L, units: {ukat/L: 60}}, possible: [0, 10000], reference: [35, 130], median: [50, 180], names: [alkaline phos, alkalinephos, ALP]}
  alt: {description: Alanine aminotransferase, loinc: 1742-6, <<: *enzyme, possible: [0, 50000], reference: [0, 40], median: [12, 90], names: [ALT, sgpt, alanine amino]}
  ast: {description: Aspartate aminotransferase, loinc: 1920-8, <<: *enzyme, possible: [0, 60000], reference: [0, 40], median: [15, 110], names: [AST, sgot, aspartate amino, asparate]}
  bilirubin: {description: Total bilirubin, loinc: 1975-2, unit: mg/dL, possible: [0, 100], reference: [0.1, 1.2], median: [0.3, 3], units: &bilirubin {umol/L: 0.0584795}, names: [bilirubin, tbil]}
  direct_bilirubin: {description: Direct bilirubin, loinc: 1968-7, unit: mg/dL, possible: [0, 80], reference: [0, 0.3], units: *bilirubin, names: [direct bilirubin, bilirubin direct]}
  creatine_kinase: {description: Creatine kinase, loinc: 2157-6, <<: *enzyme, possible: [0, 1000000], reference: [30, 200], median: [40, 700], names: [creatine kinase, CPK, CK]}
  ck_mb: {description: Creatine kinase MB, loinc: 13969-1, <<: &marker {unit: ng/mL, units: {ug/L: 1, ng/L: 0.001, pg/mL: 0.001}}, possible: [0, 5000], reference: [0, 6], names: [ck mb, cpk mb, mb isoenzyme]}
  troponin_t: {description: Troponin T, loinc: 6598-7, <<: *marker, possible: [0, 200], reference: [0, 0.014], median: [0.003, 1], names: [troponin t*, troponint]}
  troponin_i: {description: Troponin I, loinc: 10839-9, <<: *marker, possible: [0, 2000], reference: [0, 0.04], names: [troponin i*, troponini]}
  crp: {description: C-reactive protein, loinc: 1988-5, unit: mg/L, possible: [0, 1000], reference: [0, 5], units: {mg/dL: 10}, names: [CRP, reactive protein]}

  # Blood counts and clotting
  haemoglobin: {description: Haemoglobin, loinc: 718-7, unit: g/dL, possible: [1, 27], reference: [12, 17], median: [8.5, 15.5], units: {g/L: 0.1, mmol/L: 1.611}, names: [hemoglobin, haemoglobin, Hgb, Hb]}
  haematocrit: {description: Haematocrit, loinc: 4544-3, unit: "%", possible: [3, 80], reference: [36, 50], median: [24, 47], units: {fraction: 100, L/L: 100}, names: [hematocrit, haematocrit, Hct]}
  platelets: {description: Platelets, loinc: 777-3, <<: &cells {unit: K/uL, units: {/uL: 0.001}}, possible: [0, 4000], reference: [150, 400], median: [110, 330], names: [platelet, Plt]}
  leukocytes: {description: White blood cells, loinc: 6690-2, <<: *cells, possible: [0, 1000], reference: [4, 11], median: [5, 15], names: [WBC, white blood, leukocyte, leucocyte]}
  neutrophils: {description: "Neutrophils, of white cells", loinc: 770-8, <<: *share, possible: [0, 100], reference: [40, 70], median: [45, 90], names: [neutrophil, polys]}
  lymphocytes: {description: "Lymphocytes, of white cells", loinc: 736-9, <<: *share, possible: [0, 100], reference: [18, 42], median: [5, 40], names: [lymphocyte, lymphs]}
  bands: {description: "Band forms, of white cells", loinc: 26508-2, <<: *share, possible: [0, 100], reference: [0, 5], names: [bands, band form]}
  mch: {description: Mean cell haemoglobin, loinc: 785-6, unit: pg, possible: [8, 70], reference: [26, 33], median: [27, 33], units: {fmol: 16.11}, names: [MCH]}
  mchc: {description: Mean cell haemoglobin concentration, loinc: 786-4, unit: g/dL, possible: [15, 55], reference: [32, 36], median: [30, 36], units: {g/L: 0.1, "%": 1, mmol/L: 1.611}, names: [mchc]}
  mcv: {description: Mean cell volume, loinc: 787-2, unit: fL, possible: [40, 170], reference: [80, 100], median: [82, 98], names: [MCV]}
  inr: {description: International normalised ratio, loinc: 6301-6, possible: [0.3, 30], reference: [0.8, 1.2], median: [0.9, 2], names: [INR, ptinr]}
  ptt: {description: Activated partial thromboplastin time, loinc: 14979-9, unit: s, possible: [5, 400], reference: [25, 36], median: [25, 55], names: [PTT, aptt, partial thromboplastin]}
  fibrinogen: {description: Fibrinogen, loinc: 3255-7, unit: mg/dL, possible: [0, 2500], reference: [200, 400], median: [150, 500], units: {g/L: 100}, names: [fibrinogen]}

  # Treatment that lasts. An event gives the rate, or 1, from when it happened; 0 says that it stopped.
  norepinephrine: {description: Norepinephrine infusion, rxnorm: 7512, <<: &dose {unit: ug/kg/min, units: {mg/kg/min: 1000, ng/kg/min: 0.001}}, possible: [0, 10], names: [norepinephrine, noradrenaline, levophed]}
  epinephrine: {description: Epinephrine infusion, rxnorm: 3992, <<: *dose, possible: [0, 10], names: [epinephrine, adrenaline]}
  dopamine: {description: Dopamine infusion, rxnorm: 3628, <<: *dose, possible: [0, 100], names: [dopamine]}
  dobutamine: {description: Dobutamine infusion, rxnorm: 3616, <<: *dose, possible: [0, 100], names: [dobutamine]}
  phenylephrine: {description: Phenylephrine infusion, rxnorm: 8163, <<: *dose, possible: [0, 50], names: [phenylephrine, neosynephrine]}
  vasopressin: {description: Vasopressin infusion, rxnorm: 11149, unit: units/min, possible: [0, 2], units: {units/h: 0.016666666666666666}, names: [vasopressin]}
  ventilation: {description: Invasive ventilation (1 is on), possible: [0, 1], names: [invasive ventilation, mechanical ventilation, mechvent]}
  dialysis: {description: Kidney replacement therapy (1 is on), possible: [0, 1], names: [dialysis, hemodialysis, crrt, cvvh]}

  # Infection
  culture: {description: A specimen was taken for microbiology, names: [culture]}
  antibiotic:
    description: A systemic antibiotic was started
    names:
      [amikacin, amoxicillin, ampicillin, augmentin, azithromycin, aztreonam, bactrim, cefa, cefd, cefe, cefi, cefo, cefp,
       ceft, cefu, cephalexin, chloramphenicol, cipro, clarithromycin, clindamycin, colistimethate, colistin, daptomycin,
       dicloxacillin, doripenem, doxycycline, ertapenem, erythromycin, flagyl, flucloxacillin, fosfomycin, gentamicin,
       imipenem, levaquin, levofloxacin, linezolid, meropenem, metronidazole, minocycline, moxifloxacin, nafcillin,
       nitrofurantoin, ofloxacin, oxacillin, penicillin, piperacillin, rifampi, rocephin, sulfadiazine, sulfameth,
       teicoplanin, tetracycline, tigecycline, tobramycin, trimethoprim, unasyn, vancomycin, zosyn]
