description: The PhysioNet/CinC Challenge 2012, the first 48 hours of 12,000 stays in intensive care.

editions:
  - {name: 1.0.0, policy: open, marker: {file: Outcomes-?.txt, contains: "RecordID,SAPS-I,SOFA,Length_of_stay"}}

modules:
  core: [., 1.0.0, challenge-2012/*, physionet.org/files/challenge-2012/*]

# A subject is one stay. Its times count from the admission to intensive care.
subjects: records
subject: recordid
origin: 2100-01-01 00:00:00
time_unit: hours

ranges:
  - {codes: VITAL//Temp, min: 14, max: 45}
  - {codes: VITAL//Weight, min: 15, max: 500}
  - {codes: VITAL//Height, min: 90, max: 260}
  - {codes: LAB//pH, min: 6, max: 8}

tables:
  records:
    tree: "set-{part}/{recordid}.txt"
    stacked: true
    elapsed: [time]
    numbers: [value]
    derived:
      sex: CASE WHEN value = 0 THEN 'F' WHEN value = 1 THEN 'M' END
      kind: >-
        CASE WHEN value = 1 THEN 'Coronary' WHEN value = 2 THEN 'Cardiac surgery'
        WHEN value = 3 THEN 'Medical' WHEN value = 4 THEN 'Surgical' END
    events:
      - &stated
        code: ICU_ADMISSION
        where: parameter = 'RecordID'
        needs: parameter  # A row can lack one.
        known: time
        description: Admitted to intensive care
      - {<<: *stated, code: "SET//{part}", description: "The challenge's set {part}"}
      - {code: "GENDER//{sex}", known: time, where: parameter = 'Gender', needs: [parameter, sex], description: Sex}
      - {code: "ICU_TYPE//{kind}", known: time, where: parameter = 'ICUType', needs: [parameter, kind], description: Kind of unit}
      - &measured
        code: AGE
        where: parameter = 'Age'
        known: time
        value: value
        no_answer: -1
        description: Age in years
      - {<<: *measured, code: VITAL//HR, where: parameter = 'HR', unit: bpm, description: Heart rate}
      - {<<: *measured, code: VITAL//SysABP, where: parameter = 'SysABP', unit: mmHg, description: "Systolic arterial pressure, invasive"}
      - {<<: *measured, code: VITAL//DiasABP, where: parameter = 'DiasABP', unit: mmHg, description: "Diastolic arterial pressure, invasive"}
      - {<<: *measured, code: VITAL//MAP, where: parameter = 'MAP', unit: mmHg, description: "Mean arterial pressure, invasive"}
      - {<<: *measured, code: VITAL//NISysABP, where: parameter = 'NISysABP', unit: mmHg, description: "Systolic arterial pressure, by cuff"}
      - {<<: *measured, code: VITAL//NIDiasABP, where: parameter = 'NIDiasABP', unit: mmHg, description: "Diastolic arterial pressure, by cuff"}
      - {<<: *measured, code: VITAL//NIMAP, where: parameter = 'NIMAP', unit: mmHg, description: "Mean arterial pressure, by cuff"}
      - {<<: *measured, code: VITAL//RespRate, where: parameter = 'RespRate', unit: breaths/min, description: Breathing rate}
      - {<<: *measured, code: VITAL//Temp, where: parameter = 'Temp', unit: Cel, description: Temperature}
      - {<<: *measured, code: VITAL//GCS, where: parameter = 'GCS', description: Glasgow Coma Scale (3 to 15)}
      - {<<: *measured, code: VITAL//Urine, where: parameter = 'Urine', unit: mL, description: Urine output}
      - {<<: *measured, code: VITAL//Weight, where: parameter = 'Weight', unit: kg, description: Weight}
      - {<<: *measured, code: VITAL//Height, where: parameter = 'Height', unit: cm, description: Height}
      - {<<: *measured, code: SUPPORT//FiO2, where: parameter = 'FiO2', description: Fraction of inspired oxygen (0 to 1)}
      - {<<: *measured, code: SUPPORT//MechVent, where: parameter = 'MechVent', description: Mechanical ventilation (1 is yes)}
      - {<<: *measured, code: LAB//Albumin, where: parameter = 'Albumin', unit: g/dL, description: Albumin}
      - {<<: *measured, code: LAB//ALP, where: parameter = 'ALP', unit: IU/L, description: Alkaline phosphatase}
      - {<<: *measured, code: LAB//ALT, where: parameter = 'ALT', unit: IU/L, description: Alanine transaminase}
      - {<<: *measured, code: LAB//AST, where: parameter = 'AST', unit: IU/L, description: Aspartate transaminase}
      - {<<: *measured, code: LAB//Bilirubin, where: parameter = 'Bilirubin', unit: mg/dL, description: Bilirubin}
      - {<<: *measured, code: LAB//BUN, where: parameter = 'BUN', unit: mg/dL, description: Urea nitrogen}
      - {<<: *measured, code: LAB//Cholesterol, where: parameter = 'Cholesterol', unit: mg/dL, description: Cholesterol}
      - {<<: *measured, code: LAB//Creatinine, where: parameter = 'Creatinine', unit: mg/dL, description: Creatinine}
      - {<<: *measured, code: LAB//Glucose, where: parameter = 'Glucose', unit: mg/dL, description: Glucose}
      - {<<: *measured, code: LAB//HCO3, where: parameter = 'HCO3', unit: mmol/L, description: Bicarbonate}
      - {<<: *measured, code: LAB//HCT, where: parameter = 'HCT', unit: "%", description: Haematocrit}
      - {<<: *measured, code: LAB//K, where: parameter = 'K', unit: mEq/L, description: Potassium}
      - {<<: *measured, code: LAB//Lactate, where: parameter = 'Lactate', unit: mmol/L, description: Lactate}
      - {<<: *measured, code: LAB//Mg, where: parameter = 'Mg', unit: mmol/L, description: Magnesium}
      - {<<: *measured, code: LAB//Na, where: parameter = 'Na', unit: mEq/L, description: Sodium}
      - {<<: *measured, code: LAB//PaCO2, where: parameter = 'PaCO2', unit: mmHg, description: Arterial carbon dioxide tension}
      - {<<: *measured, code: LAB//PaO2, where: parameter = 'PaO2', unit: mmHg, description: Arterial oxygen tension}
      - {<<: *measured, code: LAB//pH, where: parameter = 'pH', description: Arterial pH}
      - {<<: *measured, code: LAB//Platelets, where: parameter = 'Platelets', unit: K/uL, description: Platelets}
      - {<<: *measured, code: LAB//SaO2, where: parameter = 'SaO2', unit: "%", description: Arterial oxygen saturation}
      - {<<: *measured, code: LAB//TroponinI, where: parameter = 'TroponinI', unit: ug/L, description: Troponin I}
      - {<<: *measured, code: LAB//TroponinT, where: parameter = 'TroponinT', unit: ug/L, description: Troponin T}
      - {<<: *measured, code: LAB//WBC, where: parameter = 'WBC', unit: K/uL, description: White cells}

  # SAPS-I and SOFA stand here too. Entrants were not given them, so they are not loaded.
  outcomes:
    tree: "Outcomes-{part}.txt"
    stacked: true
    numbers: [length_of_stay, in-hospital_death]
    expect: unlisted_subject  # A copy can have a set's outcomes without its records.
    derived:
      died: '"in-hospital_death"'
      # The length is in whole days, or -1. Every stay in the challenge lasted 48 hours or more.
      discharged: 24 * (GREATEST(length_of_stay, 2) + 1)
    events:
      - {code: HOSPITAL_DISCHARGE//ALIVE, known: discharged, where: died = 0, description: Discharged alive}
      - {code: HOSPITAL_DISCHARGE//DIED, known: discharged, where: died = 1, description: Died in hospital}
      - {code: MEDS_DEATH, known: discharged, where: died = 1, description: Death}
