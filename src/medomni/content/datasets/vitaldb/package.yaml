description: VitalDB, 6,388 operations at Seoul National University Hospital.

editions:
  - {name: 1.0.0, policy: open, subjects_sha256: b0faa4fb0aeabdf1c6e948aa2908a9102b0d62a04f100b7090542c9920aebe07}

modules:
  core: [., 1.0.0, vitaldb/*, physionet.org/files/vitaldb/*]

# A subject is one operation. Its times count seconds from the start of its recording.
subjects: cases
subject: caseid
person: subjectid
origin: 2100-01-01 00:00:00

delays:
  result: 1h  # From a lab's one time, which can be its draw. Our choice, and not a measured bound.

# What a living or dying patient can have, and not what is normal.
ranges:
  - {codes: CASE//height, min: 20, max: 275}
  - {codes: CASE//weight, min: 0.3, max: 650}
  - {codes: CASE//bmi, min: 5, max: 250}
  - {codes: CASE//asa, min: 1, max: 6}
  - {codes: AGE, min: 0, max: 125}
  - {codes: ICU_DAYS, min: 0}
  - {codes: [CASE//preop_hb, LAB//hb], min: 0.5, max: 28}
  - {codes: LAB//hct, min: 1.5, max: 85}
  - {codes: [CASE//preop_plt, LAB//plt], min: 0, max: 8000}
  - {codes: LAB//wbc, min: 0, max: 1500}
  - {codes: [CASE//preop_pt, LAB//pt%], min: 1, max: 250}
  - {codes: LAB//ptinr, min: 0.3, max: 40}
  - {codes: [CASE//preop_aptt, LAB//aptt, LAB//ptsec], min: 3, max: 400}
  - {codes: LAB//fib, min: 1, max: 3000}
  - {codes: [CASE//preop_na, LAB//na], min: 80, max: 220}
  - {codes: [CASE//preop_k, LAB//k], min: 0.5, max: 15}
  - {codes: LAB//cl, min: 40, max: 190}
  - {codes: [CASE//preop_gluc, LAB//gluc], min: 1, max: 3000}
  - {codes: [CASE//preop_alb, LAB//alb], min: 0.2, max: 8}
  - {codes: LAB//tbil, min: 0, max: 100}
  - {codes: [CASE//preop_ast, CASE//preop_alt, LAB//ast, LAB//alt], min: 0, max: 60000}
  - {codes: [CASE//preop_bun, LAB//bun], min: 0.5, max: 400}
  - {codes: [CASE//preop_cr, LAB//cr], min: 0.01, max: 80}
  - {codes: LAB//lac, min: 0.05, max: 50}
  - {codes: LAB//ica, min: 0.1, max: 4}
  - {codes: [CASE//preop_ph, LAB//ph], min: 6, max: 8.2}
  - {codes: [CASE//preop_hco3, LAB//hco3], min: 1, max: 80}
  - {codes: [CASE//preop_be, LAB//be], min: -50, max: 50}
  - {codes: [CASE//preop_pao2, LAB//po2], min: 1, max: 800}
  - {codes: [CASE//preop_paco2, LAB//pco2], min: 2, max: 300}
  - {codes: [CASE//preop_sao2, LAB//sao2], min: 1, max: 101}  # An analyser can give 100.1

tables:
  cases:
    file: [clinical_data, clinical_info]
    numbers: [caseend, anestart, aneend, opstart, opend, adm, dis, icu_days, death_inhosp]
    vouched:
      opname: The operation is known when it ends. Some, such as a liver transplant, always lead to intensive care.
      aline2: &second_line A second line is placed under anaesthesia, and only for operations that lead to intensive care.
      cline2: *second_line
    derived:
      # aneend is sometimes entered as at or before the end of surgery; the recording always ends later.
      closed: GREATEST(aneend, caseend, opend + 1)
      # dis is good only to the day, and can fall before the end of surgery.
      discharged: CASE WHEN dis IS NOT NULL THEN GREATEST(dis + 86399, aneend, caseend, opend + 1) END
    events:
      - code: AGE
        known: static
        value: CASE WHEN age = '>89' THEN 90 ELSE TRY_CAST(age AS DOUBLE) END
        text: CASE WHEN age = '>89' THEN age END
        needs: age
        unit: years
        description: Age
      - {code: "GENDER//{sex}", known: static, description: Sex}
      - code: HOSPITAL_ADMISSION
        known: CASE WHEN adm > -3e8 THEN adm END  # One case claims a stay of a century.
        description: Admitted to hospital
      - code: CASE//$column
        known: "0"
        value: $column
        for_each:
          height: {description: Height, unit: cm}
          weight: {description: Weight, unit: kg}
          bmi: {description: Body mass index, unit: kg/m2}
          asa: {description: ASA physical status (1 to 6)}
          emop: {description: Emergency operation (1 is yes)}
          preop_htn: {description: Hypertension (1 is yes)}
          preop_dm: {description: Diabetes (1 is yes)}
          preop_hb: {description: Haemoglobin before surgery, unit: g/dL}
          preop_plt: {description: Platelets before surgery, unit: K/uL}
          preop_pt: {description: Prothrombin activity before surgery, unit: "%"}
          preop_aptt: {description: Activated partial thromboplastin time before surgery, unit: s}
          preop_na: {description: Sodium before surgery, unit: mmol/L}
          preop_k: {description: Potassium before surgery, unit: mmol/L}
          preop_gluc: {description: Glucose before surgery, unit: mg/dL}
          preop_alb: {description: Albumin before surgery, unit: g/dL}
          preop_ast: {description: AST before surgery, unit: IU/L}
          preop_alt: {description: ALT before surgery, unit: IU/L}
          preop_bun: {description: Urea nitrogen before surgery, unit: mg/dL}
          preop_cr: {description: Creatinine before surgery, unit: mg/dL}
          preop_ph: {description: Arterial pH before surgery}
          preop_hco3: {description: Bicarbonate before surgery, unit: mmol/L}
          preop_be: {description: Base excess before surgery, unit: mmol/L}
          preop_pao2: {description: Arterial oxygen tension before surgery, unit: mmHg}
          preop_paco2: {description: Arterial carbon dioxide tension before surgery, unit: mmHg}
          preop_sao2: {description: Oxygen saturation before surgery, unit: "%"}
      - code: CASE//$column//{$column}
        known: "0"
        for_each:
          department: {description: Surgical department}
          preop_ecg: {description: ECG before surgery}
          preop_pft: {description: Lung function before surgery}
      - {code: ANAESTHESIA_START, known: anestart, description: Anaesthesia began}
      - {code: SURGERY_START, known: opstart, description: Surgery began}
      - {code: SURGERY_END, known: opend, description: Surgery ended}
      - {code: SURGERY_DURATION, known: opend, value: (opend - opstart) / 60, unit: min, description: Length of surgery}
      # These say what was done, which can differ from what was planned.
      - code: CASE//$column//{$column}
        known: opend
        for_each:
          optype: {description: Kind of surgery}
          dx: {description: Diagnosis}
          opname: {description: Operation}
          approach: {description: Surgical approach}
          position: {description: Position}
          ane_type: {description: Kind of anaesthesia}
          cormack: {description: Cormack grade at laryngoscopy}
          airway: {description: Airway route}
      - {code: ANAESTHESIA_END, known: closed, description: Anaesthesia ended}
      # A line can be placed after surgery, for the ICU, and its time is not recorded.
      - code: CASE//$column//{$column}
        known: closed
        for_each:
          iv1: {description: First venous line}
          iv2: {description: Second venous line}
          aline1: {description: First arterial line}
          aline2: {description: Second arterial line}
          cline1: {description: First central line}
          cline2: {description: Second central line}
      - code: CASE//$column
        known: closed
        value: $column
        for_each:
          intraop_ebl: {description: Estimated blood loss under anaesthesia, unit: mL}
          intraop_uo: {description: Urine output under anaesthesia, unit: mL}
          intraop_rbc: {description: Red cells given under anaesthesia, unit: units}
          intraop_ffp: {description: Plasma given under anaesthesia, unit: units}
          intraop_crystalloid: {description: Crystalloid given under anaesthesia, unit: mL}
          intraop_colloid: {description: Colloid given under anaesthesia, unit: mL}
          intraop_ppf: {description: Propofol boluses under anaesthesia, unit: mg}
          intraop_mdz: {description: Midazolam under anaesthesia, unit: mg}
          intraop_ftn: {description: Fentanyl under anaesthesia, unit: mcg}
          intraop_rocu: {description: Rocuronium under anaesthesia, unit: mg}
          intraop_vecu: {description: Vecuronium under anaesthesia, unit: mg}
          intraop_eph: {description: Ephedrine under anaesthesia, unit: mg}
          intraop_phe: {description: Phenylephrine under anaesthesia, unit: mcg}
          intraop_epi: {description: Epinephrine under anaesthesia, unit: mcg}
          intraop_ca: {description: Calcium chloride under anaesthesia, unit: mg}
      - {code: HOSPITAL_DISCHARGE//ALIVE, known: discharged, where: death_inhosp = 0, description: Discharged alive}
      - {code: HOSPITAL_DISCHARGE//DIED, known: discharged, where: death_inhosp = 1, description: Died in hospital}
      - {code: MEDS_DEATH, known: discharged, where: death_inhosp = 1, description: Death}
      - code: ICU_DAYS
        known: discharged
        needs: icu_days
        value: icu_days
        unit: days
        description: Days in intensive care after surgery

  labs:
    expect: impossible_value
    file: [lab_data, labs]
    numbers: [dt]
    events:
      - {code: "LAB//{name}", known: dt, delay: result, value: result}

  # A file need not have every track. A cohort's `converts` finds that out for the few that it tries.
  recordings:
    tree: ["vital_files/{caseid}.vital", "cases/{caseid}.vital"]
    events:
      - code: FILE//abp-waveform-125hz-mmhg
        known: "0"
        file: {channels: {SNUADC/ART: ART, SNUADC/FEM: FAP}}
      - code: FILE//ecg-monitor-3to5lead-250hz-continuous
        known: "0"
        file: {channels: {SNUADC/ECG_II: ii, SNUADC/ECG_V5: v}}
      - code: FILE//ppg-waveform-uncal
        known: "0"
        file: {channels: {SNUADC/PLETH: pleth}}
      - code: FILE//pressure-nonarterial-125hz-mmhg
        known: "0"
        file: {channels: {SNUADC/CVP: CVP}, scale: {SNUADC/CVP: 0.735559}}  # From cmH2O.
      - code: FILE//capnography-mmhg
        known: "0"
        file: {channels: {Primus/CO2: etco2-waveform}}
