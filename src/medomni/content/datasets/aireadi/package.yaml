description: AI-READI, a cross-sectional study of type 2 diabetes with retinal images, ECG and home monitoring.

editions:
  - {name: 3.0.0, policy: release-3, marker: {file: dataset_description.json, key: version, contains: 3.0.0}}
  - {name: 2.0.0, policy: release-2, marker: {file: dataset_description.json, key: version, contains: 2.0.0}}
  # The mini set of 100 people gives its version as 1.0.0, as the pilot does, so the pilot is told by its DOI.
  - {name: pilot-1.0.0, policy: pilot, marker: {file: dataset_description.json, contains: '10.60775/fairhub.1"'}}
  - {name: 1.0.0, policy: credentialed, marker: {file: dataset_description.json, key: version, contains: 1.0.0}}

modules:
  core: [., dataset, "*/dataset"]

# participants.tsv is never read: it gives the diabetes study group.
subjects: person
subject: person_id

# Some tables have dates such as 12/12/23, and others 2023-12-12.
date_format: "%m/%d/%y"
two_digit_years_from: 1950
timezone: UTC  # The sites are in two zones; see `glucose`.

# What a living or dying patient can have, and not what is normal.
ranges:
  - {codes: OMOP//*_sysbp_vsorres, min: 10, max: 400}
  - {codes: OMOP//*_diabp_vsorres, min: 1, max: 300}
  - {codes: OMOP//pulse_vsorres*, min: 10, max: 350}
  - {codes: OMOP//height_vsorres, min: 50, max: 275}
  - {codes: OMOP//weight_vsorres, min: 15, max: 650}
  - {codes: OMOP//bmi_vsorres, min: 5, max: 250}
  - {codes: [OMOP//waist_vsorres, OMOP//hip_vsorres], min: 20, max: 350}
  - {codes: OMOP//whr_vsorres, min: 0.2, max: 3}
  - {codes: OMOP//import_hba1c, min: 2, max: 25}
  - {codes: OMOP//import_glucose, min: 1, max: 3000}
  - {codes: OMOP//import_creatinine, min: 0.01, max: 80}
  - {codes: OMOP//import_bun, min: 0.5, max: 400}
  - {codes: OMOP//import_sodium, min: 80, max: 220}
  - {codes: OMOP//import_potassium, min: 0.5, max: 15}
  - {codes: OMOP//import_chloride, min: 40, max: 190}
  - {codes: OMOP//import_calcium, min: 1, max: 30}
  - {codes: OMOP//import_albumin, min: 0.2, max: 8}
  - {codes: OMOP//import_crp_hs, min: 0, max: 1000}
  - {codes: OMOP//import_triglycerides, min: 1, max: 30000}
  - {codes: OMOP//import_total_cholesterol, min: 10, max: 3000}
  - {codes: OMOP//import_hdl_cholesterol, min: 1, max: 300}
  - {codes: OMOP//import_ldl_cholesterol, max: 2000}  # A calculated LDL can be below 0
  - {codes: OMOP//lbscat_wbc, min: 0, max: 1500}
  - {codes: OMOP//lbscat_plt, min: 0, max: 8000}
  - {codes: OMOP//lbscat_hct, min: 1.5, max: 85}

# A source value reads `<variable>, <label>`.
dictionaries:
  measurement_labels:
    file: clinical_data/measurement
    key: &by_variable {variable: variable}
    derived:
      variable: &measured LOWER(TRIM(SPLIT_PART(measurement_source_value, ',', 1)))
      label: TRIM(SUBSTR(measurement_source_value, STRPOS(measurement_source_value, ',') + 1))
  observation_labels:
    file: clinical_data/observation
    key: *by_variable
    derived:
      variable: &observed LOWER(TRIM(SPLIT_PART(observation_source_value, ',', 1)))
      label: TRIM(SUBSTR(observation_source_value, STRPOS(observation_source_value, ',') + 1))

# All is known at the study visit, or at its own date if that is later. So only guards protect a label.
tables:
  visit_occurrence:
    file: clinical_data/visit_occurrence
    required: true
    dates: [visit_start_date]

  person:
    file: clinical_data/person
    numbers: [year_of_birth]
    # Where a participant has several rows, the last is taken, so that nothing is known too early.
    lookups: &visit [{table: visit_occurrence, columns: visit_start_date, latest: visit_start_date}]
    events:
      - {code: "GENDER//{gender_source_value}", known: static, needs: gender_source_value, description: Sex}
      - code: MEDS_BIRTH
        known: DATE(CONCAT(CAST(year_of_birth AS INTEGER), '-01-01'), '%Y-%m-%d')
        where: year_of_birth >= 1900
      - {code: VISIT, known: visit_start_date, description: Study visit}

  measurement:
    file: clinical_data/measurement
    required: true
    expect: impossible_value
    times: [measurement_datetime]
    midnight_days: [measurement_datetime]
    dates: [measurement_date]
    numbers: [value_as_number]
    optional: [operator_concept_id]
    lookups: *visit
    derived: {variable: *measured}
    events:
      - code: OMOP//{variable}
        known: visit_start_date
        occurred: COALESCE(measurement_datetime, measurement_date, visit_start_date)
        needs: [variable, value_as_number]
        value: value_as_number
        operator: >-
          CASE operator_concept_id WHEN '4171756' THEN '<' WHEN '4171754' THEN '<=' WHEN '4172704' THEN '>'
          WHEN '4171755' THEN '>=' WHEN '4172703' THEN '=' ELSE NULLIF(operator_concept_id, '0') END
        unit: "{unit_source_value}"
        description: "{label}"
        dictionary: measurement_labels

  observation:
    file: clinical_data/observation
    required: true
    times: [observation_datetime]
    midnight_days: [observation_datetime]
    dates: [observation_date]
    numbers: [value_as_number]
    lookups: *visit
    derived:
      variable: *observed
      # An answer in words carries the number 0, which must not pass for a no.
      in_words: >-
        value_as_string IS NOT NULL AND TRY_CAST(value_as_string AS DOUBLE) IS NULL
        AND COALESCE(value_as_number, 0) = 0
    events:
      - code: OMOP//{variable}
        known: visit_start_date
        occurred: &answered COALESCE(observation_datetime, observation_date, visit_start_date)
        needs: [variable, value_as_number]
        where: NOT in_words
        value: value_as_number
        no_answer: [99, 555, 777, 888, 999]
        unit: "{unit_source_value}"
        description: "{label}"
        dictionary: observation_labels
      # So that a task can tell who declined a question from who was not asked it.
      - code: NO_ANSWER//{variable}
        known: visit_start_date
        occurred: *answered
        needs: variable
        where: value_as_number IN (99.0, 555.0, 777.0, 888.0, 999.0)
        description: "No answer: {label}"
        dictionary: observation_labels
      - code: TEXT//{variable}
        known: visit_start_date
        occurred: *answered
        needs: variable
        where: in_words
        text: value_as_string
        free_text: true
        description: "{label}"
        dictionary: observation_labels

  condition_occurrence:
    file: clinical_data/condition_occurrence
    dates: [condition_start_date]
    lookups: *visit
    derived:
      variable: LOWER(TRIM(SPLIT_PART(condition_source_value, ',', 1)))
    events:
      - code: CONDITION//{variable}
        known: visit_start_date
        occurred: COALESCE(condition_start_date, visit_start_date)
        needs: variable

  procedure_occurrence:
    file: clinical_data/procedure_occurrence
    dates: [procedure_date]
    lookups: *visit
    derived:
      variable: LOWER(TRIM(SPLIT_PART(procedure_source_value, ',', 1)))
    events:
      - code: PROCEDURE//{variable}
        known: visit_start_date
        occurred: COALESCE(procedure_date, visit_start_date)
        needs: variable

  # An image or an ECG counts as taken at the visit.
  fundus:
    tree: retinal_photography/cfp/{device}/{person_id}/*.dcm
    lookups: *visit
    events:
      - {code: FILE//fundus-photography-2d, known: visit_start_date, file: {}}
  autofluorescence:
    tree: retinal_photography/faf/{device}/{person_id}/*.dcm
    lookups: *visit
    events:
      - {code: FILE//fundus-faf-mono8-2d, known: visit_start_date, file: {}}
  oct:
    tree: retinal_oct/structural_oct/{device}/{person_id}/*.dcm
    lookups: *visit
    events:
      - code: FILE//oct-volume-raster-mono8-3d
        known: visit_start_date
        where: path !~* 'onh_rc|3d_radial|_octa_'
        file: {}
      - code: FILE//oct-bscanset-radial24-circle3-mono8
        known: visit_start_date
        where: LOWER(device) = 'heidelberg_spectralis' AND path ~* 'onh_rc'
        file: {}
  octa_enface:
    tree: retinal_octa/enface/{device}/{person_id}/*.dcm
    lookups: *visit
    events:
      - code: FILE//octa-enface-slab-mono8-2d
        known: visit_start_date
        where: path !~* 'spectralis'
        file: {}
  octa_flow:
    tree: retinal_octa/flow_cube/{device}/{person_id}/*.dcm
    lookups: *visit
    events:
      - code: FILE//octa-flowcube-mono8-3d
        known: visit_start_date
        where: path !~* 'spectralis'
        file: {}
  segmentation:
    tree: retinal_octa/segmentation/{device}/{person_id}/*.dcm
    lookups: *visit
    events:
      - {code: FILE//retinal-heightmap-surfaces-f32, known: visit_start_date, file: {}}
  flio:
    tree: retinal_flio/flio/{device}/{person_id}/*.dcm
    lookups: *visit
    events:
      - {code: FILE//flio-tcspc-256x256x1024bin-u16, known: visit_start_date, file: {}}
  ecg:
    tree: cardiac_ecg/ecg_12lead/{device}/{person_id}/*.hea
    lookups: *visit
    events:
      - {code: FILE//ecg-12lead-500hz-mv, known: visit_start_date, file: {}}

  # Home monitoring is placed by its records' own times, and cropped at T. They are in UTC, which is ahead of every
  # site's clock, so nothing is shown early. Devices are handed out at the visit: records from before its day are left out.
  glucose:
    expect: no_time  # A file with no records.
    tree: wearable_blood_glucose/continuous_glucose_monitoring/{device}/{person_id}/*.json
    lookups: *visit
    events:
      - &worn {code: FILE//cgm-5min-mgdl, known: visit_start_date, occurred: header_start, file: {lead: 24h}}
  heart_rate:
    expect: no_time
    tree: wearable_activity_monitor/heart_rate/{device}/{person_id}/*.json
    lookups: *visit
    events:
      - {<<: *worn, code: FILE//wearable-hr-1min-bpm}
  oxygen_saturation:
    expect: no_time
    tree: wearable_activity_monitor/oxygen_saturation/{device}/{person_id}/*.json
    lookups: *visit
    events:
      - {<<: *worn, code: FILE//wearable-spo2-1min-pct}
  respiratory_rate:
    expect: no_time
    tree: wearable_activity_monitor/respiratory_rate/{device}/{person_id}/*.json
    lookups: *visit
    events:
      - {<<: *worn, code: FILE//wearable-resprate-1min-brpm}
  physical_activity:
    expect: no_time
    tree: wearable_activity_monitor/physical_activity/{device}/{person_id}/*.json
    lookups: *visit
    events:
      - {<<: *worn, code: FILE//numeric-observation}
