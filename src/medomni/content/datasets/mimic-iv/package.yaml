description: MIMIC-IV, of Beth Israel Deaconess Medical Center, with its optional ED, CXR-JPG, ECG, Waveform and Note modules.

editions:
  # The demo is known by its 100 patients, so no credentialed copy can pass for it.
  - {name: demo-2.2, policy: open, modules: [core], subjects_sha256: c95349f28b3aed63c3c7a456ae49349672c57e16e1de683e8ec3cc6d8a1e4bb9}
  - {name: "3.1", policy: credentialed, marker: {file: CHANGELOG.txt, contains: MIMIC-IV v3.1}}
  - {name: "2.2", policy: credentialed, marker: {file: CHANGELOG.txt, contains: MIMIC-IV v2.2, lacks: MIMIC-IV v3}}

modules:
  core:
    - .
    - core
    - "[0-9].[0-9]"
    - mimic-iv-*
    - mimic-iv-demo/*
    - mimiciv/*
    - physionet.org/files/mimiciv/*
    - physionet.org/files/mimic-iv-demo/*
  ed:
    - ed
    - mimic-iv-ed/*
    - mimic-iv-ed-[0-9]*
    - physionet.org/files/mimic-iv-ed/*
    # Beside hosp and icu.
    - .
    - core
    - "[0-9].[0-9]"
    - mimic-iv-[0-9]*
    - mimiciv/*
    - physionet.org/files/mimiciv/*
  # The long names are those of PhysioNet's ZIP files.
  cxr:
    - cxr
    - mimic-cxr-jpg/*
    - mimic-cxr-jpg-[0-9]*
    - mimic-cxr-jpg-chest-radiographs-with-structured-labels-*
    - physionet.org/files/mimic-cxr-jpg/*
  ecg:
    - ecg
    - mimic-iv-ecg/*
    - mimic-iv-ecg-[0-9]*
    - mimic-iv-ecg-diagnostic-electrocardiogram-matched-subset-*
    - physionet.org/files/mimic-iv-ecg/*
  wdb: [wdb, mimic4wdb/*, "mimic4wdb-[0-9]*", mimic-iv-waveform-database-*, physionet.org/files/mimic4wdb/*]
  note:
    - note
    - mimic-iv-note/*
    - mimic-iv-note-[0-9]*
    - mimic-iv-note-deidentified-free-text-clinical-notes-*
    - physionet.org/files/mimic-iv-note/*
    # Beside hosp and icu.
    - .
    - core
    - "[0-9].[0-9]"
    - mimic-iv-[0-9]*
    - mimiciv/*
    - physionet.org/files/mimiciv/*

subjects: patients
subject: subject_id
visit: hadm_id

delays:
  coding: "0"  # From discharge until its billing codes exist.

# What a living or dying patient can have, and not what is normal.
ranges:
  - {codes: [LAB//220045//*, ED_*//heartrate], unit: [bpm, /min], min: 0, max: 350}  # Heart rate
  # Breathing rate
  - codes: [LAB//220210//*, LAB//224688//*, LAB//224689//*, LAB//224690//*, ED_*//resprate]
    unit: [insp/min, /min]
    min: 0
    max: 120
  # Systolic pressure
  - codes: [LAB//220050//*, LAB//220179//*, LAB//225309//*, LAB//224167//*, LAB//227243//*, ED_*//sbp]
    unit: [mmHg, mm Hg]
    min: 10
    max: 400
  # Diastolic pressure
  - codes: [LAB//220051//*, LAB//220180//*, LAB//225310//*, LAB//224643//*, LAB//227242//*, ED_*//dbp]
    unit: [mmHg, mm Hg]
    min: 1
    max: 300
  # Mean arterial pressure
  - {codes: [LAB//220052//*, LAB//220181//*, LAB//225312//*], unit: [mmHg, mm Hg], min: 10, max: 300}
  - {codes: LAB//220074//*, unit: [mmHg, mm Hg], min: -20, max: 80}  # Central venous pressure
  - {codes: [LAB//220277//*, LAB//220227//*, LAB//50817//*, ED_*//o2sat], unit: "%", min: 1, max: 100}  # Oxygen saturation
  - {codes: [LAB//223762//*, LAB//226329//*, LAB//50825//*], unit: [°C, C, degC, Deg. C], min: 10, max: 47}  # Temperature
  - {codes: [LAB//223761//*, ED_*//temperature], unit: [°F, F, degF, Deg. F], min: 50, max: 117}  # Temperature
  - {codes: LAB//223835//*, min: 0.2, max: 100}  # Inspired oxygen, which is charted as a share or in percent
  - {codes: LAB//220739//*, min: 1, max: 4}  # Glasgow coma scale: eyes
  - {codes: LAB//223900//*, min: 1, max: 5}  # Speech
  - {codes: LAB//223901//*, min: 1, max: 6}  # Movement
  - {codes: [LAB//226512//*, LAB//224639//*, SUBJECT_WEIGHT_AT_INFUSION//KG], unit: kg, min: 15, max: 650}  # Weight
  - {codes: [LAB//226531//*, Weight (Lbs)], min: 33, max: 1430}  # Weight in pounds
  - {codes: LAB//226730//*, unit: cm, min: 50, max: 275}  # Height
  - {codes: [LAB//226707//*, Height (Inches)], min: 20, max: 108}  # Height in inches
  - {codes: BMI (kg/m2), min: 5, max: 250}
  - {codes: [LAB//50912//*, LAB//52546//*, LAB//220615//*], unit: mg/dL, min: 0.01, max: 80}  # Creatinine
  - {codes: [LAB//51006//*, LAB//225624//*], unit: mg/dL, min: 0.5, max: 400}  # Urea nitrogen
  # Sodium
  - codes: [LAB//50983//*, LAB//52623//*, LAB//50824//*, LAB//220645//*, LAB//226534//*]
    unit: [mEq/L, mmol/L]
    min: 80
    max: 220
  # Potassium
  - {codes: [LAB//50971//*, LAB//50822//*, LAB//227442//*, LAB//227464//*], unit: [mEq/L, mmol/L], min: 0.5, max: 15}
  # Chloride
  - {codes: [LAB//50902//*, LAB//50806//*, LAB//220602//*, LAB//226536//*], unit: [mEq/L, mmol/L], min: 40, max: 190}
  - {codes: [LAB//50882//*, LAB//50803//*, LAB//227443//*], unit: [mEq/L, mmol/L], min: 1, max: 80}  # Bicarbonate
  - {codes: [LAB//50868//*, LAB//227073//*], unit: [mEq/L, mmol/L], min: -30, max: 80}  # Anion gap
  # Glucose
  - {codes: [LAB//50931//*, LAB//50809//*, LAB//220621//*, LAB//225664//*, LAB//226537//*], unit: mg/dL, min: 1, max: 3000}
  - {codes: [LAB//50893//*, LAB//225625//*], unit: mg/dL, min: 1, max: 30}  # Calcium
  - {codes: [LAB//50808//*, LAB//225667//*], unit: mmol/L, min: 0.1, max: 4}  # Free calcium
  - {codes: [LAB//50960//*, LAB//220635//*], unit: mg/dL, min: 0.1, max: 30}  # Magnesium
  - {codes: [LAB//50970//*, LAB//225677//*], unit: mg/dL, min: 0.1, max: 50}  # Phosphate
  - {codes: [LAB//50813//*, LAB//225668//*], unit: mmol/L, min: 0.05, max: 50}  # Lactate
  - {codes: [LAB//50820//*, LAB//223830//*, LAB//220274//*], min: 6, max: 8.2}  # pH
  - {codes: [LAB//50821//*, LAB//220224//*], unit: [mmHg, mm Hg], min: 1, max: 800}  # Oxygen tension
  - {codes: [LAB//50818//*, LAB//220235//*], unit: [mmHg, mm Hg], min: 2, max: 300}  # Carbon dioxide tension
  - {codes: [LAB//50802//*, LAB//224828//*], unit: [mEq/L, mmol/L], min: -50, max: 50}  # Base excess
  - {codes: [LAB//50885//*, LAB//225690//*], unit: mg/dL, min: 0, max: 100}  # Bilirubin
  - {codes: [LAB//50862//*, LAB//227456//*], unit: g/dL, min: 0.2, max: 8}  # Albumin
  # ALT, AST and alkaline phosphatase
  - codes: [LAB//50861//*, LAB//50878//*, LAB//50863//*, LAB//220644//*, LAB//220587//*, LAB//225612//*]
    unit: [IU/L, U/L]
    min: 0
    max: 60000
  - {codes: [LAB//51003//*, LAB//227429//*], unit: ng/mL, min: 0, max: 500}  # Troponin T
  - {codes: [LAB//50963//*, LAB//227446//*], unit: pg/mL, min: 0, max: 500000}  # NT-proBNP
  - {codes: LAB//50852//*, unit: "%", min: 2, max: 25}  # HbA1c
  - {codes: [LAB//51222//*, LAB//50811//*, LAB//220228//*], unit: g/dL, min: 0.5, max: 28}  # Haemoglobin
  - {codes: [LAB//51221//*, LAB//50810//*, LAB//220545//*, LAB//226540//*], unit: "%", min: 1.5, max: 85}  # Haematocrit
  - {codes: [LAB//51301//*, LAB//51300//*, LAB//220546//*], unit: K/uL, min: 0, max: 1500}  # White cells
  - {codes: [LAB//51265//*, LAB//227457//*], unit: K/uL, min: 0, max: 8000}  # Platelets
  - {codes: [LAB//51237//*, LAB//227467//*], min: 0.3, max: 40}  # INR
  # Prothrombin and partial thromboplastin times
  - {codes: [LAB//51274//*, LAB//51275//*, LAB//227465//*, LAB//227466//*], unit: [sec, s], min: 3, max: 400}
  - {codes: [LAB//51214//*, LAB//227468//*], unit: mg/dL, min: 1, max: 3000}  # Fibrinogen

dictionaries:
  d_labitems: {file: hosp/d_labitems, key: {itemid: itemid}}
  d_items: {file: icu/d_items, key: {itemid: itemid}}
  d_icd_diagnoses: {file: hosp/d_icd_diagnoses, key: {icd_code: icd_code, icd_version: icd_version}}
  d_icd_procedures: {file: hosp/d_icd_procedures, key: {icd_code: icd_code, icd_version: icd_version}}

# Sequence numbers are never loaded: a gap in them would show where a guard removed a row.
tables:
  patients:
    file: hosp/patients
    dates: [dod]
    numbers: [anchor_age, anchor_year]
    events:
      - {code: "GENDER//{gender}", known: static, description: Sex}
      # anchor_age is the age in anchor_year, so a birth on 1 January gives the age at any event.
      - code: MEDS_BIRTH
        known: DATE(CONCAT(CAST(anchor_year - anchor_age AS INTEGER), '-01-01'), '%Y-%m-%d')
      - {code: MEDS_DEATH, known: dod, needs: dod, once: true, description: Death}

  admissions:
    file: hosp/admissions
    required: true
    times: [admittime, dischtime, deathtime, edregtime, edouttime]
    exact_times: [dischtime]
    numbers: [hospital_expire_flag]
    derived:
      # Where the patient died, dischtime can be the midnight before the death.
      discharged: CASE WHEN dischtime IS NOT NULL THEN GREATEST(admittime, dischtime, deathtime) END
    events:
      - code: HOSPITAL_ADMISSION//{admission_type}//{admission_location}
        known: admittime
        description: Admitted to hospital
      - {code: "INSURANCE//{insurance}", known: admittime, needs: insurance}
      - {code: "LANGUAGE//{language}", known: admittime, needs: language}
      - {code: "MARITAL_STATUS//{marital_status}", known: admittime, needs: marital_status}
      - {code: "RACE//{race}", known: admittime, needs: race}
      # Only ED visits that end in an admission are in this table, so they would foretell it.
      - {code: ED_REGISTRATION, known: admittime, occurred: edregtime, needs: edregtime, description: Came to the ED}
      - {code: ED_OUT, known: admittime, occurred: edouttime, needs: edouttime, description: Left the ED}
      - code: HOSPITAL_DISCHARGE//{discharge_location}
        known: discharged
        needs: dischtime
        description: Discharged from hospital
      - code: MEDS_DEATH
        known: COALESCE(deathtime, dischtime)
        where: deathtime IS NOT NULL OR hospital_expire_flag = 1
        once: true
        description: Death

  transfers:
    file: hosp/transfers
    times: [intime]
    events:
      - {code: "TRANSFER_TO//{eventtype}//{careunit}", known: intime}

  services:
    file: hosp/services
    times: [transfertime]
    events:
      - {code: "SERVICE//{curr_service}", known: transfertime, description: Under the care of this service}

  diagnoses_icd:
    file: hosp/diagnoses_icd
    lookups: [&discharge {table: admissions, on: hadm_id, columns: discharged}]
    events:
      - code: DIAGNOSIS//ICD//{icd_version}//{icd_code}
        known: discharged
        delay: coding
        dictionary: d_icd_diagnoses
        description: "{long_title}"

  procedures_icd:
    file: hosp/procedures_icd
    dates: [chartdate]
    lookups: [*discharge]
    events:
      - code: PROCEDURE//ICD//{icd_version}//{icd_code}
        known: discharged
        occurred: chartdate
        delay: coding
        dictionary: d_icd_procedures
        description: "{long_title}"

  drgcodes:
    file: hosp/drgcodes
    numbers: [drg_severity]
    lookups: [*discharge]
    events:
      - {code: "DRG//{drg_type}//{drg_code}//{description}", known: discharged, delay: coding, value: drg_severity}

  hcpcsevents:
    file: hosp/hcpcsevents
    dates: [chartdate]
    lookups: [*discharge]
    events:
      - {code: "HCPCS//{short_description}", known: discharged, occurred: chartdate, delay: coding}

  labevents:
    expect: impossible_value
    file: hosp/labevents
    times: [charttime, storetime]
    exact_times: [charttime]  # Some are only days, but the store time says when the result was known.
    numbers: [valuenum]
    derived:
      # Without a store time, a result is taken to need a day.
      stored: COALESCE(storetime, charttime + INTERVAL '24 hours')
      # Many results stand only in the first sentence of the comment: "<0.01.  cTropnT > 0.10 ng/mL suggests...".
      remark: >-
        REPLACE(REPLACE(REPLACE(REPLACE(UPPER(RTRIM(SPLIT_PART(
        CASE WHEN valuenum IS NULL AND COALESCE(value, '___') = '___' THEN comments END, '. ', 1), '.* ')),
        'LESS THAN', '<'), 'GREATER THAN', '>'), '< ', '<'), '> ', '>')
    events:
      - code: LAB//{itemid}//{valueuom}
        known: stored
        occurred: charttime
        value: COALESCE(valuenum, TRY_CAST(CASE WHEN remark ~ '^-?[0-9.]+$' THEN remark END AS DOUBLE))
        unit: "{valueuom}"
        # Of a comment only a bound or a grade is taken, since this text is shown where prose is not.
        text: >-
          CASE WHEN remark ~ '^[<>]=?-?[0-9]*\.?[0-9]+( ?%| [A-Z]+/[A-Z]+)?$' THEN SPLIT_PART(RTRIM(remark, '%'), ' ', 1)
          WHEN remark ~ '^([1-4]\+|1:[0-9]+|NEG(ATIVE)?|POS(ITIVE)?|(VERY )?(LOW|HIGH)|NORMAL|NONE|TR|SM|MOD|LG)$'
          OR remark ~ '^(RARE|OCC(ASIONAL)?|FEW|MANY|CLEAR|HAZY|CLOUDY|STRAW|YELLOW|AMBER|DKAMB|RED)$' THEN remark
          WHEN valuenum IS NULL OR value ~ '^[<>]' THEN value END
        dictionary: d_labitems
        description: "{label} ({fluid})"
      - code: LAB_COMMENT//{itemid}
        known: stored
        occurred: charttime
        where: comments <> '___'
        text: comments
        free_text: true
        dictionary: d_labitems
        description: Comment on {label} ({fluid})

  microbiologyevents:
    expect: no_time
    file: hosp/microbiologyevents
    times: [charttime, storetime]
    dates: [chartdate, storedate]
    derived:
      # A culture can take weeks, so a result with neither store column is dropped.
      stored: COALESCE(storetime, storedate)
      taken: COALESCE(charttime, chartdate)
    events:
      - code: MICROBIOLOGY//{spec_type_desc}//{test_name}
        known: stored
        occurred: taken
        where: ab_name IS NULL
        text: org_name
      - code: SUSCEPTIBILITY//{spec_type_desc}//{org_name}//{ab_name}
        known: stored
        occurred: taken
        needs: ab_name
        text: interpretation
      - code: MICROBIOLOGY_COMMENT//{spec_type_desc}//{test_name}
        known: stored
        occurred: taken
        where: comments <> '___' AND ab_name IS NULL
        text: comments
        free_text: true

  omr:
    expect: impossible_value
    file: hosp/omr
    dates: [chartdate]
    events:
      - {code: "{result_name}", known: chartdate, value: result_value}

  poe:
    file: hosp/poe
    times: [ordertime]
    events:
      # order_status is the order's final state, and is left out.
      - {code: "ORDER//{order_type}//{order_subtype}//{transaction_type}", known: ordertime}

  poe_detail:
    file: hosp/poe_detail
    lookups: [{table: poe, on: poe_id, columns: [ordertime, hadm_id]}]
    events:
      - code: ORDER_DETAIL//{field_name}
        known: ordertime
        # These fields are filled in after the order, at a time that is not recorded.
        where: field_name NOT IN ('Consult Status', 'Consult Status Time', 'Discharge Planning')
        text: field_value

  pharmacy:
    expect: no_time  # Some orders have no start.
    file: hosp/pharmacy
    times: [starttime, stoptime, entertime, verifiedtime]
    derived:
      # The pharmacist can change an order until it is verified.
      settled: COALESCE(verifiedtime, entertime)
    events:
      - {code: "MEDICATION//START//{medication}", known: [entertime, settled], occurred: starttime, text: route}
      - {code: "MEDICATION//STOP//{medication}", known: [entertime, settled, starttime], occurred: stoptime, needs: stoptime}

  prescriptions:
    expect: no_time  # Not every one has a row in pharmacy.
    file: hosp/prescriptions
    times: [starttime]
    optional: [route]
    lookups: [{table: pharmacy, on: pharmacy_id, columns: [entertime, settled]}]
    events:
      - code: PRESCRIPTION//{drug}
        known: [entertime, settled]
        occurred: starttime
        value: REPLACE(dose_val_rx, ',', '')  # Heparin is written 25,000.
        unit: "{dose_unit_rx}"
        # The route, and after it a dose that is no number, such as 1-2.
        text: >-
          NULLIF(CONCAT_WS(' ', route,
          CASE WHEN TRY_CAST(REPLACE(dose_val_rx, ',', '') AS DOUBLE) IS NULL THEN dose_val_rx END), '')

  emar:
    file: hosp/emar
    times: [charttime, storetime]
    events:
      - {code: "MEDICATION//{medication}//{event_txt}", known: storetime, occurred: charttime}

  emar_detail:
    file: hosp/emar_detail
    lookups: [{table: emar, on: emar_id, columns: [medication, charttime, storetime, hadm_id]}]
    events:
      - code: DOSE_GIVEN//{medication}
        known: storetime
        occurred: charttime
        needs: dose_given
        value: dose_given
        unit: "{dose_given_unit}"

  icustays:
    file: icu/icustays
    times: [intime, outtime]
    events:
      - {code: "ICU_ADMISSION//{first_careunit}", known: intime, description: Admitted to intensive care}
      - {code: "ICU_DISCHARGE//{last_careunit}", known: outtime, needs: outtime, description: Left intensive care}

  chartevents:
    expect: impossible_value
    file: icu/chartevents
    times: [charttime, storetime]
    numbers: [valuenum]
    derived: &bedside
      # Without a store time, a bedside entry is taken to be made within six hours.
      stored: COALESCE(storetime, charttime + INTERVAL '6 hours')
    events:
      - code: LAB//{itemid}//{valueuom}
        known: stored
        occurred: charttime
        value: valuenum
        unit: "{valueuom}"
        text: CASE WHEN valuenum IS NULL THEN value END
        dictionary: d_items
        description: "{label} ({category})"  # Only its category says that Filter Pressure is of dialysis.

  datetimeevents:
    file: icu/datetimeevents
    times: [charttime, storetime]
    derived: *bedside
    events:
      # The value is a calendar date, which evidence never shows.
      - {code: "DATE_CHARTED//{itemid}", known: stored, occurred: charttime, dictionary: d_items, description: "{label}"}

  outputevents:
    file: icu/outputevents
    times: [charttime, storetime]
    numbers: [value]
    derived: *bedside
    events:
      - code: SUBJECT_FLUID_OUTPUT//{itemid}//{valueuom}
        known: stored
        occurred: charttime
        value: value
        unit: "{valueuom}"
        dictionary: d_items
        description: "{label}"

  inputevents:
    expect: impossible_value  # A weight of 1 kg stands in for none.
    file: icu/inputevents
    times: [starttime, endtime, storetime]
    numbers: [amount, rate, patientweight]
    events:
      # `rate` can be worked out from the total and the end, so it waits for the end too.
      - code: INFUSION_START//{itemid}
        known: storetime
        occurred: starttime
        dictionary: d_items
        description: "{label}"
      - code: INFUSION_RATE//{itemid}
        known: [storetime, endtime]
        occurred: starttime
        needs: rate
        value: rate
        unit: "{rateuom}"
        dictionary: d_items
        description: "{label}, rate until now"
      # After the rate, which becomes known with it: the last word on an infusion is that it stopped.
      - code: INFUSION_END//{itemid}
        known: [storetime, starttime]
        occurred: endtime
        value: amount
        unit: "{amountuom}"
        dictionary: d_items
        description: "{label}, total"
      - code: SUBJECT_WEIGHT_AT_INFUSION//KG
        known: storetime
        occurred: starttime
        needs: patientweight
        value: patientweight
        unit: kg

  ingredientevents:
    file: icu/ingredientevents
    times: [starttime, endtime, storetime]
    numbers: [amount]
    events:
      - code: INGREDIENT//{itemid}
        known: [storetime, starttime]
        occurred: endtime
        value: amount
        unit: "{amountuom}"
        dictionary: d_items
        description: "{label}, total"

  procedureevents:
    file: icu/procedureevents
    times: [starttime, endtime, storetime]
    numbers: [value]
    events:
      - code: PROCEDURE//START//{itemid}
        known: storetime
        occurred: starttime
        dictionary: d_items
        description: "{label}"
      - code: PROCEDURE//END//{itemid}
        known: [storetime, starttime]
        occurred: endtime
        value: value
        unit: "{valueuom}"
        dictionary: d_items
        description: "{label}"

  edstays:
    expect: unlisted_subject  # The module has other patients too.
    module: ed
    file: ed/edstays
    times: [intime, outtime]
    events:
      - {code: "ED_ARRIVAL//{arrival_transport}", known: intime, description: Came to the ED}
      - {code: "ED_DEPARTURE//{disposition}", known: [intime, outtime], needs: outtime, description: Left the ED}

  triage:
    expect: [unlisted_subject, impossible_value]  # Some temperatures are in Celsius.
    module: ed
    file: ed/triage
    lookups: [{table: edstays, on: stay_id, columns: intime}]
    events:
      - code: ED_TRIAGE//$column
        known: intime
        value: $column
        for_each:
          <<: &vital_signs
            temperature: {description: Temperature, unit: degF}
            heartrate: {description: Heart rate, unit: /min}
            resprate: {description: Breathing rate, unit: /min}
            o2sat: {description: Oxygen saturation, unit: "%"}
            sbp: {description: Systolic pressure, unit: mmHg}
            dbp: {description: Diastolic pressure, unit: mmHg}
          acuity: {description: Acuity (1 is the most urgent)}
      - {code: ED_COMPLAINT, known: intime, needs: chiefcomplaint, text: chiefcomplaint, free_text: true}

  vitalsign:
    expect: [unlisted_subject, impossible_value]  # Some temperatures are in Celsius.
    module: ed
    file: ed/vitalsign
    times: [charttime]
    events:
      - {code: ED_VITAL//$column, known: charttime, value: $column, for_each: *vital_signs}

  cxr_metadata:
    expect: unlisted_subject  # The module has other patients too.
    module: cxr
    file: mimic-cxr-2.0.0-metadata
    numbers: [studytime]
    derived:
      # StudyTime has lost its leading zeros: 93049.828 is 09:30:49.
      taken: >-
        STRPTIME(CONCAT(studydate, RIGHT(CONCAT('00000', CAST(CAST(COALESCE(studytime, 235958) AS INTEGER) AS VARCHAR)), 6)),
        '%Y%m%d%H%M%S') + INTERVAL '1 second'

  radiographs:
    expect: unlisted_subject  # The module has other patients too.
    module: cxr
    tree: files/p*/p{subject_id}/s*/{dicom_id}.jpg
    lookups: [{table: cxr_metadata, on: dicom_id, columns: [taken, viewposition]}]
    events:
      - {code: FILE//cxr-radiograph-2d, known: taken, where: "viewposition IN ('PA', 'AP')", file: {}}

  ecgs:
    expect: unlisted_subject  # The module has other patients too.
    module: ecg
    tree: files/*/p{subject_id}/*/*.hea
    events:
      # The machines' clocks were not synchronised. The margin is our choice, and not a measured bound.
      - {code: FILE//ecg-12lead-500hz-mv, known: header_start, file: {margin: 2h}}

  bedside:
    expect: [unlisted_subject, unreadable_file]  # A segment's header is not a record's.
    module: wdb
    # A record's name is digits alone; its segments' names have an underscore.
    tree: waves/*/p{subject_id}/*/{record}.hea
    events:
      - &monitor
        code: FILE//ecg-monitor-3to5lead-250hz-continuous
        known: header_start
        where: STRPOS(record, '_') = 0
        file: {if_supplied: true}
      - {<<: *monitor, code: FILE//abp-waveform-125hz-mmhg}
      - {<<: *monitor, code: FILE//pressure-nonarterial-125hz-mmhg}
      - {<<: *monitor, code: FILE//ppg-waveform-uncal}
      - {<<: *monitor, code: FILE//resp-impedance-62hz-ohm}

  bedside_numerics:
    expect: unlisted_subject
    module: wdb
    tree: waves/*/p{subject_id}/*/{record}n.csv.gz
    lookups: [{table: bedside, on: record, columns: header_start}]
    events:
      - {code: FILE//numeric-observation, known: header_start, file: {}}

  # The notes are of release 2.2, and later releases dropped some of its patients and stays.
  discharge_notes:
    expect: [unlisted_subject, no_time]
    module: note
    file: note/discharge
    times: [storetime]
    dates: [charttime]
    lookups: [*discharge]
    events:
      # Some are stored before the discharge that they describe.
      - {code: NOTE//discharge, known: [storetime, discharged], occurred: charttime, text: text, free_text: true}

  radiology_notes:
    expect: [unlisted_subject, no_time]
    module: note
    file: note/radiology
    times: [charttime, storetime]
    events:
      - {code: NOTE//radiology, known: storetime, occurred: charttime, text: text, free_text: true}
