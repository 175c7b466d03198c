description: AI-READI, a cross-sectional study of type 2 diabetes with retinal images, ECG and home monitoring.

editions:
  - {name: 1.0.0, policy: credentialed, marker: {file: dataset_description.json, key: version, contains: 1.0.0}}

modules:
  core: [., dataset, "*/dataset"]

# participants.tsv is never read: it gives the diabetes study group.
subjects: person
subject: person_id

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
    times: [measurement_datetime]
    dates: [measurement_date]
    numbers: [value_as_number]
    lookups: *visit
    derived: {variable: *measured}
    events:
      - code: OMOP//{variable}
        known: visit_start_date
        occurred: COALESCE(measurement_datetime, measurement_date, visit_start_date)
        needs: [variable, value_as_number]
        value: value_as_number
        unit: "{unit_source_value}"
        description: "{label}"
        dictionary: measurement_labels

  observation:
    file: clinical_data/observation
    required: true
    times: [observation_datetime]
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
        unit: "{unit_source_value}"
        description: "{label}"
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

  # Every file counts as starting at the visit. Home monitoring runs on from there, and is cropped at T.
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
  glucose:
    tree: wearable_blood_glucose/continuous_glucose_monitoring/{device}/{person_id}/*.json
    lookups: *visit
    events:
      - {code: FILE//cgm-5min-mgdl, known: visit_start_date, file: {}}
  heart_rate:
    tree: wearable_activity_monitor/heart_rate/{device}/{person_id}/*.json
    lookups: *visit
    events:
      - {code: FILE//wearable-hr-1min-bpm, known: visit_start_date, file: {}}
  oxygen_saturation:
    tree: wearable_activity_monitor/oxygen_saturation/{device}/{person_id}/*.json
    lookups: *visit
    events:
      - {code: FILE//wearable-spo2-1min-pct, known: visit_start_date, file: {}}
  respiratory_rate:
    tree: wearable_activity_monitor/respiratory_rate/{device}/{person_id}/*.json
    lookups: *visit
    events:
      - {code: FILE//wearable-resprate-1min-brpm, known: visit_start_date, file: {}}
  physical_activity:
    tree: wearable_activity_monitor/physical_activity/{device}/{person_id}/*.json
    lookups: *visit
    events:
      - {code: FILE//numeric-observation, known: visit_start_date, file: {}}
