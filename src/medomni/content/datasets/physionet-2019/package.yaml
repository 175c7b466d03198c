description: The PhysioNet/CinC Challenge 2019, hourly records of 40,336 stays in intensive care at two hospitals.

editions:
  - {name: 1.0.0, policy: open, marker: {file: "training_set?/p?00001.psv", contains: &header HospAdmTime|ICULOS|SepsisLabel}}
  - {name: 1.0.0, policy: open, marker: {file: "training/training_set?/p?00001.psv", contains: *header}}

modules:
  core: [., 1.0.0, challenge-2019/*, physionet.org/files/challenge-2019/*]

# A subject is one stay. Its times count from the admission to intensive care.
subjects: hours
subject: stay
origin: 2100-01-01 00:00:00
time_unit: hours

tables:
  hours:
    tree: ["training_set{site}/p{stay}.psv", "training/training_set{site}/p{stay}.psv"]
    stacked: true
    numbers:
      [iculos, hospadmtime, sepsislabel, age, gender, unit1, unit2, hr, o2sat, temp, sbp, map, dbp, resp, etco2, fio2,
       baseexcess, hco3, ph, paco2, sao2, ast, bun, alkalinephos, calcium, chloride, creatinine, bilirubin_direct, glucose,
       lactate, magnesium, phosphate, potassium, bilirubin_total, troponini, hct, hgb, ptt, wbc, fibrinogen, platelets]
    vouched:
      hospadmtime: It is a fact of the stay that every row repeats, and not the time at which the row was entered.
      unit1: &unit The kind of unit is known on admission, and the challenge gives it in every row from the first.
      unit2: *unit
    derived:
      sex: CASE WHEN gender = 0 THEN 'F' WHEN gender = 1 THEN 'M' END
      kind: CASE WHEN unit1 = 1 THEN 'Medical' WHEN unit2 = 1 THEN 'Surgical' END
    events:
      # Every row repeats these.
      - {code: ICU_ADMISSION, <<: &stated {known: "0", once: true}, description: Admitted to intensive care}
      - {<<: *stated, code: "SITE//{site}", description: "Hospital {site}"}
      - {<<: *stated, code: "GENDER//{sex}", needs: sex, description: Sex}
      - {<<: *stated, code: "ICU_TYPE//{kind}", needs: kind, description: Kind of unit}
      - {<<: *stated, code: AGE, value: age, needs: age, description: Age in years (100 is 90 or more)}
      - <<: *stated
        code: HOSPITAL_ADMISSION
        occurred: hospadmtime
        value: hospadmtime
        needs: hospadmtime
        unit: h
        description: Admitted to hospital, in hours from the admission to intensive care

      - {code: HOUR, known: iculos, value: iculos, unit: h, description: Hours in intensive care}
      - code: VITAL//$column
        known: iculos
        value: $column
        for_each:
          hr: {description: Heart rate, unit: bpm}
          o2sat: {description: Oxygen saturation by pulse oximetry, unit: "%"}
          temp: {description: Temperature, unit: Cel}
          sbp: {description: Systolic blood pressure, unit: mmHg}
          map: {description: Mean arterial pressure, unit: mmHg}
          dbp: {description: Diastolic blood pressure, unit: mmHg}
          resp: {description: Breathing rate, unit: breaths/min}
          etco2: {description: End-tidal carbon dioxide, unit: mmHg}
      - code: LAB//$column
        known: iculos
        value: $column
        for_each:
          fio2: {description: Fraction of inspired oxygen (0 to 1)}
          baseexcess: {description: Base excess, unit: mmol/L}
          hco3: {description: Bicarbonate, unit: mmol/L}
          ph: {description: Blood pH}
          paco2: {description: Arterial carbon dioxide tension, unit: mmHg}
          sao2: {description: Arterial oxygen saturation, unit: "%"}
          ast: {description: Aspartate transaminase, unit: IU/L}
          bun: {description: Urea nitrogen, unit: mg/dL}
          alkalinephos: {description: Alkaline phosphatase, unit: IU/L}
          calcium: {description: Calcium, unit: mg/dL}
          chloride: {description: Chloride, unit: mmol/L}
          creatinine: {description: Creatinine, unit: mg/dL}
          bilirubin_direct: {description: Direct bilirubin, unit: mg/dL}
          glucose: {description: Glucose, unit: mg/dL}
          lactate: {description: Lactate, unit: mmol/L}
          magnesium: {description: Magnesium, unit: mg/dL}
          phosphate: {description: Phosphate, unit: mg/dL}
          potassium: {description: Potassium, unit: mmol/L}
          bilirubin_total: {description: Total bilirubin, unit: mg/dL}
          troponini: {description: Troponin I, unit: ng/mL}
          hct: {description: Haematocrit, unit: "%"}
          hgb: {description: Haemoglobin, unit: g/dL}
          ptt: {description: Partial thromboplastin time, unit: s}
          wbc: {description: White cells, unit: K/uL}
          fibrinogen: {description: Fibrinogen, unit: mg/dL}
          platelets: {description: Platelets, unit: K/uL}

      # The label turns 1 six hours before the onset, so it is no event of its own row's hour.
      - {code: SEPSIS_ONSET, known: iculos + 6, where: sepsislabel = 1, once: true, description: Onset of sepsis}
