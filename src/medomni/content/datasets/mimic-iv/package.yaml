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
  ed: [ed, mimic-iv-ed/*, "mimic-iv-ed-[0-9]*", physionet.org/files/mimic-iv-ed/*]
  cxr: [cxr, mimic-cxr-jpg/*, "mimic-cxr-jpg-[0-9]*", physionet.org/files/mimic-cxr-jpg/*]
  ecg: [ecg, mimic-iv-ecg/*, "mimic-iv-ecg-[0-9]*", physionet.org/files/mimic-iv-ecg/*]
  wdb: [wdb, mimic4wdb/*, "mimic4wdb-[0-9]*", physionet.org/files/mimic4wdb/*]
  note: [note, mimic-iv-note/*, "mimic-iv-note-[0-9]*", physionet.org/files/mimic-iv-note/*]

subjects: patients
subject: subject_id
visit: hadm_id

delays:
  coding: "0"  # From discharge until its billing codes exist.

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
    file: hosp/labevents
    times: [charttime, storetime]
    exact_times: [charttime]  # Some are only days, but the store time says when the result was known.
    numbers: [valuenum]
    derived:
      # Without a store time, a result is taken to need a day.
      stored: COALESCE(storetime, charttime + INTERVAL '24 hours')
    events:
      - code: LAB//{itemid}//{valueuom}
        known: stored
        occurred: charttime
        value: valuenum
        unit: "{valueuom}"
        text: CASE WHEN valuenum IS NULL THEN value END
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
    lookups: [{table: pharmacy, on: pharmacy_id, columns: [entertime, settled]}]
    events:
      - code: PRESCRIPTION//{drug}
        known: [entertime, settled]
        occurred: starttime
        value: REPLACE(dose_val_rx, ',', '')  # Heparin is written 25,000.
        unit: "{dose_unit_rx}"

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
      - code: INFUSION_END//{itemid}
        known: [storetime, starttime]
        occurred: endtime
        value: amount
        unit: "{amountuom}"
        dictionary: d_items
        description: "{label}, total"
      - code: INFUSION_RATE//{itemid}
        known: [storetime, starttime]
        occurred: endtime
        needs: rate
        value: rate
        unit: "{rateuom}"
        dictionary: d_items
        description: "{label}, rate until now"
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
    expect: unlisted_subject  # The module has other patients too.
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
    expect: unlisted_subject  # The module has other patients too.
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

  discharge_notes:
    module: note
    file: note/discharge
    times: [storetime]
    dates: [charttime]
    lookups: [*discharge]
    events:
      # Some are stored before the discharge that they describe.
      - {code: NOTE//discharge, known: [storetime, discharged], occurred: charttime, text: text, free_text: true}

  radiology_notes:
    module: note
    file: note/radiology
    times: [charttime, storetime]
    events:
      - {code: NOTE//radiology, known: storetime, occurred: charttime, text: text, free_text: true}
