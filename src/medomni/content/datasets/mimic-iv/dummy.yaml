# Each patient has hidden levels of kidney, clotting and heart disease, which move both labs and diagnoses.
subjects: 400
tables:
  d_labitems:
    rows:
      - {itemid: 50912, label: Creatinine, fluid: Blood, valueuom: mg/dL, _typical: 1.1, _kidney: 0.4, _clot: 0, _heart: 0.05}
      - {itemid: 51006, label: Urea Nitrogen, fluid: Blood, valueuom: mg/dL, _typical: 18, _kidney: 0.35, _clot: 0, _heart: 0.1}
      - {itemid: 51265, label: Platelet Count, fluid: Blood, valueuom: K/uL, _typical: 200, _kidney: 0, _clot: -0.4, _heart: 0}
      - {itemid: 51237, label: INR(PT), fluid: Blood, valueuom: null, _typical: 1.2, _kidney: 0, _clot: 0.15, _heart: 0}
      - {itemid: 50963, label: NTproBNP, fluid: Blood, valueuom: pg/mL, _typical: 400, _kidney: 0.1, _clot: 0, _heart: 1.1}
      - {itemid: 50983, label: Sodium, fluid: Blood, valueuom: mEq/L, _typical: 138, _kidney: 0, _clot: 0, _heart: -0.01}
      - {itemid: 50882, label: Bicarbonate, fluid: Blood, valueuom: mEq/L, _typical: 25, _kidney: -0.07, _clot: 0, _heart: 0}
      - {itemid: 51222, label: Hemoglobin, fluid: Blood, valueuom: g/dL, _typical: 13, _kidney: -0.03, _clot: -0.06, _heart: 0}
      - {itemid: 51301, label: White Blood Cells, fluid: Blood, valueuom: K/uL, _typical: 8.5, _kidney: 0.12, _clot: 0.1, _heart: 0}
  d_items:
    rows:
      - {itemid: 220045, label: Heart Rate, category: Routine Vital Signs, valueuom: bpm, _typical: 84, _heart: 0.08}
      - {itemid: 220052, label: Arterial Blood Pressure mean, category: Routine Vital Signs, valueuom: mmHg, _typical: 78, _heart: -0.06}
      - {itemid: 220210, label: Respiratory Rate, category: Routine Vital Signs, valueuom: insp/min, _typical: 18, _heart: 0.1}
  d_icd_diagnoses:
    rows:
      - {icd_code: N179, icd_version: 10, long_title: Acute kidney failure, _base: -0.7, _kidney: 1, _clot: 0, _heart: 0}
      - {icd_code: D696, icd_version: 10, long_title: Thrombocytopenia, _base: -0.8, _kidney: 0, _clot: 1, _heart: 0}
      - {icd_code: I509, icd_version: 10, long_title: Heart failure, _base: -0.8, _kidney: 0, _clot: 0, _heart: 1}
      - {icd_code: "4280", icd_version: 9, long_title: Congestive heart failure, _base: -2, _kidney: 0, _clot: 0, _heart: 1}
      - {icd_code: A419, icd_version: 10, long_title: Sepsis, _base: -0.8, _kidney: 0.5, _clot: 0.6, _heart: 0}
      - {icd_code: I639, icd_version: 10, long_title: Cerebral infarction, _base: -0.7, _kidney: 0, _clot: -0.4, _heart: 0.5}
      - {icd_code: I10, icd_version: 10, long_title: Hypertension, _base: 0, _kidney: 0.1, _clot: 0, _heart: 0.1}
      - {icd_code: Z7189, icd_version: 10, long_title: Counselling, _base: 9, _kidney: 0, _clot: 0, _heart: 0}
  d_icd_procedures:
    rows:
      - {icd_code: 02HV33Z, icd_version: 10, long_title: Central venous catheter}

  patients:
    columns:
      subject_id: 10000000 + row
      _renal: normal()
      _coagulation: normal()
      _cardiac: normal()
      _first: 4000 + 8760 * uniform()
      _imaged: CASE WHEN uniform() < 0.2 THEN 1 ELSE 0 END
      _stays: CAST(1 + 2.5 * uniform() * uniform() AS INTEGER)
      gender: [F, M]
      anchor_age: CAST(LEAST(91, GREATEST(18, 62 + 5 * _cardiac + 14 * normal())) AS INTEGER)
      anchor_year: "2150"
      dod: CASE WHEN uniform() < 0.1 THEN _first + 9000 + 9000 * uniform() END
  admissions:
    per: patients
    count: _stays
    columns:
      hadm_id: 20000000 + row
      _sick: (_renal + _coagulation + _cardiac) / 1.7
      admittime: _first + 700 * nth
      _length: LEAST(500, 10 + EXP(4.3 + 0.3 * _sick + 0.6 * normal()))
      dischtime: admittime + _length
      hospital_expire_flag: CASE WHEN nth = _stays - 1 AND _sick + 0.6 * normal() > 1.3 THEN 1 ELSE 0 END
      deathtime: CASE WHEN hospital_expire_flag = 1 THEN dischtime END
      admission_type: [EW EMER., URGENT, ELECTIVE]
      admission_location: [EMERGENCY ROOM, PHYSICIAN REFERRAL]
      discharge_location: CASE WHEN hospital_expire_flag = 1 THEN 'DIED' ELSE 'HOME' END
      insurance: [Medicare, Medicaid, Other]
      language: [ENGLISH]
      marital_status: [MARRIED, SINGLE, WIDOWED]
      race: [WHITE, BLACK/AFRICAN AMERICAN, ASIAN, OTHER]
      edregtime: CASE WHEN admission_location = 'EMERGENCY ROOM' THEN admittime - 1 - 5 * uniform() END
      edouttime: CASE WHEN edregtime IS NOT NULL THEN admittime + 1 END
  transfers:
    per: admissions
    count: CASE WHEN edregtime IS NULL THEN 1 ELSE 2 END
    columns:
      eventtype: CASE WHEN nth = 0 THEN 'admit' ELSE 'ED' END
      _ward: [Medicine, Surgery]
      careunit: CASE WHEN nth = 0 THEN _ward ELSE 'Emergency Department' END
      intime: CASE WHEN nth = 0 THEN admittime + 1 ELSE edregtime END
  services: {per: admissions, columns: {transfertime: admittime, curr_service: [MED, SURG, CMED]}}
  diagnoses_icd:
    per: admissions
    cross: d_icd_diagnoses
    where: _base + _kidney * _renal + _clot * _coagulation + _heart * _cardiac + 0.6 * normal() > 0
  procedures_icd: {per: admissions, count: 2 * uniform(), columns: {chartdate: admittime + 5, icd_code: [02HV33Z], icd_version: "10"}}
  drgcodes:
    per: admissions
    columns:
      drg_type: [APR]
      drg_code: CASE WHEN _cardiac > 1 THEN 194 ELSE 861 END
      description: CASE WHEN _cardiac > 1 THEN 'HEART FAILURE' ELSE 'SIGNS AND SYMPTOMS' END
      drg_severity: LEAST(4, GREATEST(1, ROUND(2 + _sick)))
  hcpcsevents: {per: admissions, count: 1.2 * uniform(), columns: {chartdate: admittime, short_description: [Hospital observation per hr]}}
  labevents:
    per: admissions
    count: LEAST(4, 2 + _length / 16)
    cross: d_labitems
    columns:
      charttime: CASE WHEN nth = 0 THEN admittime - 3000 ELSE admittime - 13 + 14 * nth END
      storetime: charttime + 0.3 + 3 * uniform()
      _spread: 0.02 + 0.4 * (ABS(_kidney) + ABS(_clot) + ABS(_heart))
      _level: _typical * EXP(_kidney * _renal + _clot * _coagulation + _heart * _cardiac + _spread * normal())
      # A result below what the assay can measure stands only in the comment.
      valuenum: CASE WHEN itemid <> '50963' OR _level >= 50 THEN _level END
      value: valuenum
      comments: >-
        CASE WHEN uniform() < 0.02 AND valuenum IS NOT NULL THEN 'Verified by repeat analysis.'
        WHEN valuenum IS NULL THEN '<50.  Reference values vary with age and sex.' END
    where: uniform() < 0.9
  microbiologyevents:
    per: admissions
    count: 1.6 * uniform()
    columns:
      charttime: admittime + CASE WHEN _sick > 0 THEN 0.5 * _length ELSE 3 END
      chartdate: charttime
      storetime: charttime + 30 + 60 * uniform()
      storedate: storetime
      spec_type_desc: [BLOOD CULTURE, URINE]
      test_name: [CULTURE]
      org_name: CASE WHEN _sick + normal() > 1 THEN 'ESCHERICHIA COLI' END
  omr: {per: admissions, columns: {chartdate: admittime - 300, result_name: [BMI (kg/m2)], result_value: 27 + 4 * normal()}}
  poe:
    per: admissions
    count: "2"
    columns:
      poe_id: row
      ordertime: admittime + _length * uniform()
      order_type: [General Care]
      order_subtype: [Code status]
      transaction_type: [New]
  poe_detail: {per: poe, columns: {field_name: [Code status], field_value: [Resuscitate (Full code)]}}
  pharmacy:
    per: admissions
    count: "2"
    columns:
      pharmacy_id: row
      _infected: nth = 1 AND _sick > 0
      entertime: admittime + 8 * uniform() + CASE WHEN _infected THEN 0.45 * _length ELSE 0 END
      verifiedtime: entertime + 0.2
      starttime: entertime + 1
      stoptime: dischtime
      medication: >-
        CASE WHEN _infected THEN 'Vancomycin' WHEN _cardiac + normal() > 1.2 THEN 'Furosemide'
        WHEN nth = 0 THEN 'Heparin' ELSE 'Acetaminophen' END
      route: [IV, PO]
  prescriptions: {per: pharmacy, columns: {drug: medication, dose_val_rx: ["20", "40"], dose_unit_rx: [mg]}}
  emar: {per: prescriptions, columns: {emar_id: row, charttime: starttime + 0.5, storetime: charttime + 0.2, event_txt: [Administered]}}
  emar_detail: {per: emar, columns: {dose_given: dose_val_rx, dose_given_unit: [mg]}}
  icustays:
    per: admissions
    columns:
      stay_id: 30000000 + row
      intime: admittime + 0.4 * _length * uniform()
      outtime: CASE WHEN hospital_expire_flag = 1 THEN dischtime ELSE intime + 0.55 * _length END
      first_careunit: [Medical Intensive Care Unit (MICU), Surgical Intensive Care Unit (SICU)]
      last_careunit: first_careunit
    where: _sick + normal() > 0.3
  chartevents:
    per: icustays
    count: LEAST(8, (outtime - intime) / 6)
    cross: d_items
    columns:
      charttime: intime + 6 * nth
      storetime: charttime + uniform()
      _level: ROUND(_typical * EXP(_heart * _cardiac + 0.1 * normal()))
      # An arterial line reads 0 while it is zeroed, and a slip of the hand joins two readings.
      valuenum: CASE WHEN itemid = '220052' AND row % 50 = 1 THEN 0 WHEN row % 499 = 7 THEN 1001 * _level ELSE _level END
      value: valuenum
  datetimeevents: {per: icustays, columns: {itemid: [224288], charttime: intime + 1, storetime: charttime + 1}}
  outputevents:
    per: icustays
    count: "2"
    columns: {itemid: [226559], charttime: intime + 2 * nth, storetime: charttime + 0.5, value: ROUND(120 * EXP(-0.4 * _renal + 0.4 * normal())), valueuom: [ml]}
  inputevents:
    per: icustays
    columns:
      itemid: [225158]
      starttime: intime + 1
      endtime: outtime
      storetime: starttime + 0.2
      rate: "75"
      rateuom: [mL/hour]
      amount: rate * (endtime - starttime)
      amountuom: [ml]
      patientweight: 80 + 12 * normal()
  ingredientevents: {per: inputevents, columns: {itemid: [220490]}}
  procedureevents: {per: inputevents, columns: {itemid: [225752], value: 60 * (endtime - starttime), valueuom: [min]}}

  edstays:
    per: admissions
    count: "2"
    columns:
      stay_id: 40000000 + row
      intime: CASE WHEN nth = 0 THEN edregtime ELSE dischtime + 24 + 400 * uniform() END
      outtime: intime + 6
      arrival_transport: [AMBULANCE, WALK IN]
      disposition: CASE WHEN nth = 0 THEN 'ADMITTED' ELSE 'HOME' END
    where: intime IS NOT NULL AND (nth = 0 OR (hospital_expire_flag = 0 AND _sick + normal() > 0))
  triage:
    per: edstays
    columns:
      temperature: CASE WHEN row % 40 = 3 THEN 37 ELSE 98.6 END + 0.6 * _sick + 0.7 * normal()  # Some in Celsius.
      heartrate: ROUND(84 + 7 * _cardiac + 9 * normal())
      resprate: ROUND(18 + 2 * _cardiac + 2 * normal())
      o2sat: LEAST(100, ROUND(96 - _cardiac + normal()))
      sbp: ROUND(128 - 7 * _sick + 14 * normal())
      dbp: ROUND(0.6 * sbp)
      acuity: LEAST(5, GREATEST(1, ROUND(2.6 - 0.5 * _sick + 0.5 * normal())))
      chiefcomplaint: [Dyspnea, Weakness, Chest pain]
  vitalsign: {per: triage, columns: {charttime: intime + 0.5}}
  cxr_metadata:
    per: patients
    count: _imaged
    columns:
      dicom_id: CONCAT('d', CAST(row AS VARCHAR))
      studydate: ["21500210"]
      studytime: ["93049.828", "141500.25"]
      viewposition: [PA, AP]
      _severity: 0.7 * _cardiac + 0.5 * normal()
  radiographs:
    per: cxr_metadata
    files: [{writer: cxr-radiograph-2d, path: "files/p10/p{subject_id}/s5{row}/{dicom_id}", severity: _severity}]
  ecgs:
    per: cxr_metadata
    columns: {_at: _first - 30}
    files:
      - {writer: ecg-12lead-500hz-mv, path: "files/p1000/p{subject_id}/s4{row}/4{row}", severity: _severity, seconds: 10, start: _at}
  bedside:
    per: patients
    # Each runs past T, a day into the first stay.
    columns: {_at: _first + 24 - 1 / 60.0}
    where: row % 50 = 0
    files:
      - {writer: bedside, path: "waves/p100/p{subject_id}/8{row}/8{row}", severity: _cardiac, seconds: 75, start: _at}
  discharge_notes: {per: admissions, columns: {charttime: dischtime, storetime: dischtime + 20, text: "CONCAT('Discharged to ', discharge_location, '.')"}}
  radiology_notes:
    per: admissions
    columns:
      charttime: admittime - 3
      storetime: admittime - 1 + 2 * uniform()
      text: CASE WHEN _cardiac + normal() > 1 THEN 'Mild pulmonary oedema.' ELSE 'The lungs are clear.' END
