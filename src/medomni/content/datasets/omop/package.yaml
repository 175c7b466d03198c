description: Any dataset in the OMOP Common Data Model 5.3 or 5.4.

editions:
  - {name: mimic-iv-demo-0.9, policy: open-demo, subjects_sha256: f8ffc98bdc6cc3a715d84e570cb583b6f2519e60f24efc8e3ab7a3d16a54b20b}

modules:
  core: [., 1_omop_data_csv, "[0-9].[0-9]/1_omop_data_csv", physionet.org/files/mimic-iv-demo-omop/*/1_omop_data_csv]

subjects: person
subject: person_id
visit: visit_occurrence_id

# OMOP says when things happened, and never when they were recorded. Set these to what holds at your site.
delays:
  coding: "0"    # From the end of a visit until its codes exist.
  result: 24h    # From a sample until its result.
  charting: 6h   # From a vital sign until it is entered.

dictionaries:
  concept: {file: [concept, concept/*, 2b_concept], plain_tabs: true, key: {concept_id: concept}}

# A time of 00:00:00 is how OMOP writes an unknown time, so it stands for the end of that day.
# The era tables are not loaded: an era is made from rows that come after its start.
tables:
  person:
    file: [person, person/*]
    numbers: [year_of_birth, month_of_birth, day_of_birth]
    optional: [month_of_birth, day_of_birth, race_concept_id, ethnicity_concept_id]
    derived:
      sex: CASE gender_concept_id WHEN '8532' THEN 'F' WHEN '8507' THEN 'M' ELSE NULLIF(gender_concept_id, '0') END
    events:
      - {code: "GENDER//{sex}", known: static, needs: sex, description: Sex}
      - {code: "RACE//{race_concept_id}", known: static, where: race_concept_id <> '0'}
      - {code: "ETHNICITY//{ethnicity_concept_id}", known: static, where: ethnicity_concept_id <> '0'}
      - code: MEDS_BIRTH
        needs: year_of_birth
        known: >-
          DATE(CONCAT_WS('-', CAST(year_of_birth AS INTEGER), CAST(GREATEST(month_of_birth, 1) AS INTEGER),
          CAST(GREATEST(day_of_birth, 1) AS INTEGER)), '%Y-%m-%d')

  death:
    file: [death, death/*]
    times: [death_datetime]
    dates: [death_date]
    optional: [death_datetime]
    derived:
      died: CASE WHEN death_datetime > CAST(death_datetime AS DATE) THEN death_datetime ELSE death_date END
    events:
      - {code: MEDS_DEATH, known: died, once: true, description: Death}

  observation_period:
    file: [observation_period, observation_period/*]
    dates: [observation_period_end_date]
    events:
      - {code: OBSERVATION_PERIOD_END, known: observation_period_end_date, description: The record ends}

  visit_occurrence:
    file: [visit_occurrence, visit_occurrence/*]
    times: [visit_start_datetime, visit_end_datetime]
    dates: [visit_start_date, visit_end_date]
    optional: [visit_start_datetime, visit_end_datetime, discharge_to_concept_id, discharged_to_concept_id]
    derived:
      began: >-
        CASE WHEN visit_start_datetime > CAST(visit_start_datetime AS DATE) THEN visit_start_datetime ELSE
        visit_start_date END
      visit_ended: >-
        CASE WHEN visit_end_datetime > CAST(visit_end_datetime AS DATE) THEN visit_end_datetime ELSE visit_end_date
        END
      concept: visit_concept_id
      # An emergency visit (9203) is called one with an admission (262) only because of how it ends.
      opened_as: CASE WHEN visit_concept_id = '262' THEN '9203' ELSE visit_concept_id END
      place: NULLIF(COALESCE(discharged_to_concept_id, discharge_to_concept_id), '0')
    events:
      - {code: "VISIT_START//{opened_as}", known: began, description: Visit began}
      - code: VISIT_END//{concept}
        known: [began, visit_ended]
        needs: visit_ended
        <<: &named {description: "{concept_name}", dictionary: concept}
      - {code: "DISCHARGED_TO//{place}", known: [began, visit_ended], needs: place}

  visit_detail:
    file: [visit_detail, visit_detail/*]
    times: [visit_detail_start_datetime, visit_detail_end_datetime]
    dates: [visit_detail_start_date, visit_detail_end_date]
    optional: [visit_detail_start_datetime, visit_detail_end_datetime]
    derived:
      began: >-
        CASE WHEN visit_detail_start_datetime > CAST(visit_detail_start_datetime AS DATE) THEN
        visit_detail_start_datetime ELSE visit_detail_start_date END
      ended: >-
        CASE WHEN visit_detail_end_datetime > CAST(visit_detail_end_datetime AS DATE) THEN visit_detail_end_datetime
        ELSE visit_detail_end_date END
      concept: visit_detail_concept_id
    events:
      - code: VISIT_DETAIL_START//{concept}
        known: began
        <<: *named
      - code: VISIT_DETAIL_END//{concept}
        known: [began, ended]
        needs: ended
        <<: *named

  # A billing code carries the date of admission, or of the procedure, but is assigned after the visit. Sites differ
  # in how they mark such rows, so every condition, procedure and observation waits for the end of its visit.
  condition_occurrence:
    file: [condition_occurrence, condition_occurrence/*]
    times: [condition_start_datetime]
    dates: [condition_start_date]
    optional: [condition_start_datetime, condition_source_value]
    lookups: &visit [{table: visit_occurrence, on: visit_occurrence_id, columns: visit_ended}]
    derived:
      began: >-
        CASE WHEN condition_start_datetime > CAST(condition_start_datetime AS DATE) THEN condition_start_datetime
        ELSE condition_start_date END
      concept: COALESCE(NULLIF(condition_concept_id, '0'), 'SOURCE//' || condition_source_value)
    events:
      - code: CONDITION//{concept}
        known: &visit_over CASE WHEN visit_occurrence_id IS NULL THEN began ELSE visit_ended END
        occurred: began
        delay: coding
        <<: *named

  procedure_occurrence:
    file: [procedure_occurrence, procedure_occurrence/*]
    times: [procedure_datetime]
    dates: [procedure_date]
    optional: [procedure_datetime, procedure_source_value]
    lookups: *visit
    derived:
      began: >-
        CASE WHEN procedure_datetime > CAST(procedure_datetime AS DATE) THEN procedure_datetime ELSE procedure_date
        END
      concept: COALESCE(NULLIF(procedure_concept_id, '0'), 'SOURCE//' || procedure_source_value)
    events:
      - code: PROCEDURE//{concept}
        known: *visit_over
        occurred: began
        delay: coding
        <<: *named

  observation:
    file: [observation, observation/*]
    times: [observation_datetime]
    dates: [observation_date]
    numbers: [value_as_number]
    optional:
      - observation_datetime
      - observation_source_value
      - value_as_number
      - value_as_concept_id
      - value_as_string
      - unit_source_value
    lookups: *visit
    derived:
      began: >-
        CASE WHEN observation_datetime > CAST(observation_datetime AS DATE) THEN observation_datetime ELSE
        observation_date END
      concept: COALESCE(NULLIF(observation_concept_id, '0'), 'SOURCE//' || observation_source_value)
    events:
      - code: OBSERVATION//{concept}
        known: *visit_over
        occurred: began
        delay: coding
        value: value_as_number
        text: NULLIF(value_as_concept_id, '0')
        unit: "{unit_source_value}"
        <<: *named
      - code: OBSERVATION_TEXT//{concept}
        known: *visit_over
        occurred: began
        delay: coding
        needs: value_as_string
        text: value_as_string
        free_text: true
        <<: *named

  measurement:
    file: [measurement, measurement/*]
    times: [measurement_datetime]
    dates: [measurement_date]
    numbers: [value_as_number]
    optional:
      - measurement_datetime
      - measurement_source_value
      - value_as_number
      - value_as_concept_id
      - unit_concept_id
      - unit_source_value
    lookups: *visit
    derived:
      began: >-
        CASE WHEN measurement_datetime > CAST(measurement_datetime AS DATE) THEN measurement_datetime ELSE
        measurement_date END
      concept: COALESCE(NULLIF(measurement_concept_id, '0'), 'SOURCE//' || measurement_source_value)
      # Heart rate, blood pressures, breathing rate, temperature, oxygen saturation, weight and height.
      is_vital: >-
        COALESCE(measurement_concept_id IN ('3027018', '3004249', '3012888', '3027598', '3024171', '3020891',
        '40762499', '3025315', '3036277'), FALSE)
      unit: COALESCE(unit_source_value, NULLIF(unit_concept_id, '0'))
    events:
      - &measured
        code: MEASUREMENT//{concept}
        known: began
        delay: result
        needs: value_as_number
        where: NOT is_vital
        value: value_as_number
        unit: "{unit}"
        <<: *named
      - {<<: *measured, where: is_vital, delay: charting}
      # With no number it can be a culture or a billed test, which take days.
      - code: MEASUREMENT//{concept}
        known: *visit_over
        occurred: began
        delay: result
        where: value_as_number IS NULL
        text: NULLIF(value_as_concept_id, '0')
        <<: *named

  # The end, and the quantity that was given by then, are a later event than the start. Claims wait for the visit's end.
  drug_exposure:
    file: [drug_exposure, drug_exposure/*]
    times: [drug_exposure_start_datetime, drug_exposure_end_datetime]
    dates: [drug_exposure_start_date, drug_exposure_end_date]
    numbers: [quantity]
    optional:
      - drug_exposure_start_datetime
      - drug_exposure_end_datetime
      - drug_exposure_end_date
      - drug_source_value
      - quantity
    lookups: *visit
    derived:
      began: >-
        CASE WHEN drug_exposure_start_datetime > CAST(drug_exposure_start_datetime AS DATE) THEN
        drug_exposure_start_datetime ELSE drug_exposure_start_date END
      ended: >-
        CASE WHEN drug_exposure_end_datetime > CAST(drug_exposure_end_datetime AS DATE) THEN
        drug_exposure_end_datetime ELSE drug_exposure_end_date END
      concept: COALESCE(NULLIF(drug_concept_id, '0'), 'SOURCE//' || drug_source_value)
      type: drug_type_concept_id
    events:
      - code: DRUG_START//{concept}
        known: &entered >-
          CASE WHEN visit_occurrence_id IS NOT NULL AND type IN ('32810', '32821', '32853', '32854', '32855', '38000179')
          THEN visit_ended ELSE began END
        occurred: began
        <<: *named
      - code: DRUG_END//{concept}
        known: [began, *entered]
        occurred: ended
        needs: ended
        value: quantity
        <<: *named

  device_exposure:
    file: [device_exposure, device_exposure/*]
    times: [device_exposure_start_datetime, device_exposure_end_datetime]
    dates: [device_exposure_start_date, device_exposure_end_date]
    optional:
      - device_exposure_start_datetime
      - device_exposure_end_datetime
      - device_exposure_end_date
      - device_source_value
    lookups: *visit
    derived:
      began: >-
        CASE WHEN device_exposure_start_datetime > CAST(device_exposure_start_datetime AS DATE) THEN
        device_exposure_start_datetime ELSE device_exposure_start_date END
      ended: >-
        CASE WHEN device_exposure_end_datetime > CAST(device_exposure_end_datetime AS DATE) THEN
        device_exposure_end_datetime ELSE device_exposure_end_date END
      concept: COALESCE(NULLIF(device_concept_id, '0'), 'SOURCE//' || device_source_value)
      type: device_type_concept_id
    events:
      - code: DEVICE_START//{concept}
        known: *entered
        occurred: began
        <<: *named
      - code: DEVICE_END//{concept}
        known: [began, *entered]
        occurred: ended
        needs: ended
        <<: *named

  specimen:
    file: [specimen, specimen/*]
    times: [specimen_datetime]
    dates: [specimen_date]
    optional: [specimen_datetime, specimen_source_value]
    derived:
      began: >-
        CASE WHEN specimen_datetime > CAST(specimen_datetime AS DATE) THEN specimen_datetime ELSE specimen_date END
      concept: COALESCE(NULLIF(specimen_concept_id, '0'), 'SOURCE//' || specimen_source_value)
    events:
      - code: SPECIMEN//{concept}
        known: began
        <<: *named

  # A note is dated by the care that it describes, and can be written much later.
  note:
    file: [note, note/*]
    times: [note_datetime]
    dates: [note_date]
    optional: [note_datetime]
    lookups: *visit
    derived:
      began: CASE WHEN note_datetime > CAST(note_datetime AS DATE) THEN note_datetime ELSE note_date END
      concept: note_class_concept_id
    events:
      - code: NOTE//{concept}
        known: *visit_over
        occurred: began
        delay: result
        text: note_text
        free_text: true
        <<: *named
