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

# What a living or dying patient can have, and not what is normal.
ranges:
  - {codes: MEASUREMENT//3027018, min: 0, max: 350}  # Heart rate
  - {codes: MEASUREMENT//3024171, min: 0, max: 200}  # Breathing rate
  - {codes: [MEASUREMENT//3004249, MEASUREMENT//21490853, MEASUREMENT//21492239], min: 10, max: 400}  # Systolic pressure
  - {codes: [MEASUREMENT//3012888, MEASUREMENT//21490851, MEASUREMENT//21492240], min: 1, max: 300}  # Diastolic pressure
  # Mean arterial pressure
  - {codes: [MEASUREMENT//3027598, MEASUREMENT//21490852, MEASUREMENT//21492241], min: 10, max: 300}
  - {codes: [MEASUREMENT//40762499, MEASUREMENT//3016502], min: 1, max: 100}  # Oxygen saturation
  - {codes: MEASUREMENT//3020891, unit: [Cel, C, °C, degC, deg C, Celsius], min: 10, max: 47}  # Temperature
  - {codes: MEASUREMENT//3025315, unit: [kg, kgs, kilogram, kilograms], min: 0.2, max: 650}  # Weight
  - {codes: MEASUREMENT//3036277, unit: [cm, centimeter, centimeters], min: 20, max: 275}  # Height
  - {codes: MEASUREMENT//3038553, min: 5, max: 250}  # Body mass index
  - {codes: MEASUREMENT//3016723, unit: mg/dL, min: 0.01, max: 80}  # Creatinine
  - {codes: MEASUREMENT//3013682, unit: mg/dL, min: 0.5, max: 400}  # Urea nitrogen
  - {codes: MEASUREMENT//3004501, unit: mg/dL, min: 1, max: 3000}  # Glucose
  - {codes: MEASUREMENT//3006906, unit: mg/dL, min: 1, max: 30}  # Calcium
  - {codes: MEASUREMENT//3024128, unit: mg/dL, min: 0, max: 100}  # Bilirubin
  - {codes: MEASUREMENT//3024561, unit: [g/dL, gm/dL], min: 0.2, max: 8}  # Albumin
  - {codes: MEASUREMENT//3000963, unit: [g/dL, gm/dL], min: 0.5, max: 28}  # Haemoglobin
  - {codes: MEASUREMENT//3023314, min: 1.5, max: 85}  # Haematocrit
  - {codes: MEASUREMENT//3019550, min: 80, max: 220}  # Sodium
  - {codes: MEASUREMENT//3023103, min: 0.5, max: 15}  # Potassium
  - {codes: MEASUREMENT//3014576, min: 40, max: 190}  # Chloride
  - {codes: [MEASUREMENT//3016293, MEASUREMENT//3015632], min: 1, max: 80}  # Bicarbonate
  - {codes: [MEASUREMENT//3047181, MEASUREMENT//3014111], unit: [mmol/L, mEq/L], min: 0.05, max: 50}  # Lactate
  - {codes: MEASUREMENT//3019977, min: 6, max: 8.2}  # Arterial pH
  - {codes: [MEASUREMENT//3006923, MEASUREMENT//3013721], min: 0, max: 60000}  # ALT and AST
  - {codes: [MEASUREMENT//3000905, MEASUREMENT//3010813], min: 0, max: 1500}  # White cells, in thousands per microlitre
  - {codes: [MEASUREMENT//3024929, MEASUREMENT//3007461], min: 0, max: 8000}  # Platelets, likewise
  - {codes: MEASUREMENT//3022217, min: 0.3, max: 40}  # INR
  - {codes: MEASUREMENT//3004410, unit: ["%", percent], min: 2, max: 25}  # HbA1c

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
    midnight_days: [death_datetime]
    dates: [death_date]
    optional: [death_datetime]
    derived:
      died: COALESCE(death_datetime, death_date)
    events:
      - {code: MEDS_DEATH, known: died, once: true, description: Death}

  observation_period:
    file: [observation_period, observation_period/*]
    dates: [observation_period_start_date, observation_period_end_date]
    optional: [observation_period_start_date]
    events:
      - code: OBSERVATION_PERIOD_START
        known: observation_period_start_date
        needs: observation_period_start_date
        description: The record begins
      - {code: OBSERVATION_PERIOD_END, known: observation_period_end_date, description: The record ends}

  visit_occurrence:
    file: [visit_occurrence, visit_occurrence/*]
    times: [visit_start_datetime, visit_end_datetime]
    midnight_days: [visit_start_datetime, visit_end_datetime]
    dates: [visit_start_date, visit_end_date]
    optional:
      - visit_start_datetime
      - visit_end_datetime
      - visit_type_concept_id
      - discharge_to_concept_id
      - discharged_to_concept_id
    # An end is required, so a stay that has none is given the day of the export, and the concept "Still patient".
    ongoing:
      where: visit_type_concept_id = '32220' OR COALESCE(discharged_to_concept_id, discharge_to_concept_id) = '32220'
      columns: [visit_end_date, visit_end_datetime]
    derived:
      began: COALESCE(visit_start_datetime, visit_start_date)
      visit_ended: COALESCE(visit_end_datetime, visit_end_date)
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
      # "Patient died". Some exports have this and no row in `death`.
      - {code: MEDS_DEATH, known: [began, visit_ended], where: place = '4216643', once: true, description: Death}

  visit_detail:
    file: [visit_detail, visit_detail/*]
    times: [visit_detail_start_datetime, visit_detail_end_datetime]
    midnight_days: [visit_detail_start_datetime, visit_detail_end_datetime]
    dates: [visit_detail_start_date, visit_detail_end_date]
    optional: [visit_detail_start_datetime, visit_detail_end_datetime, visit_detail_type_concept_id]
    ongoing: {where: visit_detail_type_concept_id = '32220', columns: [visit_detail_end_date, visit_detail_end_datetime]}
    derived:
      began: COALESCE(visit_detail_start_datetime, visit_detail_start_date)
      ended: COALESCE(visit_detail_end_datetime, visit_detail_end_date)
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
    midnight_days: [condition_start_datetime]
    dates: [condition_start_date]
    optional: [condition_start_datetime, condition_source_value, condition_status_concept_id, condition_status_source_value]
    lookups: &visit [{table: visit_occurrence, on: visit_occurrence_id, columns: visit_ended}]
    derived:
      began: COALESCE(condition_start_datetime, condition_start_date)
      concept: COALESCE(NULLIF(condition_concept_id, '0'), 'SOURCE//' || condition_source_value)
      # Unconfirmed: given on admission or referral, before an operation or a test, or as preliminary.
      # A cause of death is not loaded: it carries the date of the illness, and would foretell the death.
      status: >-
        CASE WHEN condition_status_concept_id IN ('32891', '32894', '32895', '32897', '32911') THEN 'cause of death'
        WHEN condition_status_source_value ~* 'ruled.?out|refuted|excluded|in.error' THEN 'excluded'
        WHEN condition_status_concept_id IN ('32890', '32901', '32907', '32904', '32905', '32910', '32892', '32899',
        '32900', '4203942', '4033240')
        OR condition_status_source_value ~* 'rule.?out|\br/o\b|suspect|provisional|prelim|differential|unconfirmed'
        THEN 'unconfirmed'
        WHEN condition_status_concept_id = '32906' THEN 'resolved' ELSE 'present' END
    events:
      - &condition
        code: CONDITION//{concept}
        where: status = 'present'
        known: &visit_over CASE WHEN visit_occurrence_id IS NULL THEN began ELSE visit_ended END
        occurred: began
        delay: coding
        <<: *named
      - {<<: *condition, code: "UNCONFIRMED_CONDITION//{concept}", where: status = 'unconfirmed'}
      - {<<: *condition, code: "EXCLUDED_CONDITION//{concept}", where: status = 'excluded'}
      - {<<: *condition, code: "RESOLVED_CONDITION//{concept}", where: status = 'resolved'}

  procedure_occurrence:
    file: [procedure_occurrence, procedure_occurrence/*]
    times: [procedure_datetime, procedure_end_datetime]
    midnight_days: [procedure_datetime, procedure_end_datetime]
    dates: [procedure_date, procedure_end_date]
    optional: [procedure_datetime, procedure_end_date, procedure_end_datetime, procedure_source_value, modifier_concept_id]
    lookups: *visit
    derived:
      began: COALESCE(procedure_datetime, procedure_date)
      concept: COALESCE(NULLIF(procedure_concept_id, '0'), 'SOURCE//' || procedure_source_value)
    events:
      - code: PROCEDURE//{concept}
        known: [*visit_over, "COALESCE(procedure_end_datetime, procedure_end_date, began)"]
        text: "'modifier ' || NULLIF(modifier_concept_id, '0')"
        occurred: began
        delay: coding
        <<: *named

  observation:
    file: [observation, observation/*]
    times: [observation_datetime]
    midnight_days: [observation_datetime]
    dates: [observation_date]
    numbers: [value_as_number]
    optional:
      - observation_datetime
      - observation_source_value
      - value_as_number
      - value_as_concept_id
      - value_as_string
      - qualifier_concept_id
      - unit_concept_id
      - unit_source_value
    lookups: *visit
    derived:
      began: COALESCE(observation_datetime, observation_date)
      concept: COALESCE(NULLIF(observation_concept_id, '0'), 'SOURCE//' || observation_source_value)
      # An observation has no operator, so a bound is marked by its qualifier.
      sign: >-
        CASE qualifier_concept_id WHEN '4171756' THEN '<' WHEN '4171754' THEN '<=' WHEN '4172704' THEN '>'
        WHEN '4171755' THEN '>=' WHEN '4172703' THEN '=' END
      unit: COALESCE(unit_source_value, NULLIF(unit_concept_id, '0'))
    events:
      - code: OBSERVATION//{concept}
        known: *visit_over
        occurred: began
        delay: coding
        value: value_as_number
        operator: sign
        text: >-
          NULLIF(CONCAT_WS(' ', NULLIF(value_as_concept_id, '0'),
          CASE WHEN sign IS NULL THEN 'qualifier ' || NULLIF(qualifier_concept_id, '0') END), '')
        unit: "{unit}"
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
    midnight_days: [measurement_datetime]
    dates: [measurement_date]
    numbers: [value_as_number]
    optional:
      - measurement_datetime
      - measurement_source_value
      - operator_concept_id
      - value_source_value
      - value_as_number
      - value_as_concept_id
      - unit_concept_id
      - unit_source_value
    lookups: *visit
    derived:
      began: COALESCE(measurement_datetime, measurement_date)
      concept: COALESCE(NULLIF(measurement_concept_id, '0'), 'SOURCE//' || measurement_source_value)
      # Heart rate, blood pressures, breathing rate, temperature, oxygen saturation, weight and height.
      is_vital: >-
        COALESCE(measurement_concept_id IN ('3027018', '3004249', '3012888', '3027598', '3024171', '3020891',
        '40762499', '3025315', '3036277'), FALSE)
      # The number is in the unit of the concept; the source's word is from before any conversion.
      unit: >-
        CASE unit_concept_id WHEN '586323' THEN 'Cel' WHEN '9289' THEN 'degF' WHEN '9529' THEN 'kg' WHEN '8504' THEN 'g'
        WHEN '8739' THEN 'lb' WHEN '9373' THEN 'oz' WHEN '8582' THEN 'cm' WHEN '9546' THEN 'm' WHEN '9330' THEN 'in'
        WHEN '9327' THEN 'in' WHEN '8840' THEN 'mg/dL' WHEN '8713' THEN 'g/dL' WHEN '8636' THEN 'g/L'
        WHEN '8749' THEN 'umol/L' WHEN '8753' THEN 'mmol/L' WHEN '9557' THEN 'mEq/L' WHEN '8554' THEN '%'
        WHEN '8876' THEN 'mmHg' WHEN '8541' THEN '/min' ELSE COALESCE(unit_source_value, NULLIF(unit_concept_id, '0')) END
      # One code must have one unit. This turns a concept's other usual units into that of its range.
      factor: >-
        CASE
        WHEN measurement_concept_id = '3020891' AND COALESCE(NULLIF(unit_concept_id, '0'), LOWER(unit_source_value))
        ~ '^(9289|(°|deg ?)?f|\[degf\]|fahrenheit)$' THEN 1 / 1.8
        WHEN measurement_concept_id = '3025315' AND COALESCE(NULLIF(unit_concept_id, '0'), LOWER(unit_source_value))
        ~ '^(8739|lbs?|pounds?|\[lb_(av|us)\])$' THEN 0.45359237
        WHEN measurement_concept_id = '3025315' AND COALESCE(NULLIF(unit_concept_id, '0'), LOWER(unit_source_value))
        ~ '^(9373|oz|ounces?|\[oz_av\])$' THEN 0.028349523
        WHEN measurement_concept_id = '3025315' AND COALESCE(NULLIF(unit_concept_id, '0'), LOWER(unit_source_value))
        ~ '^(8504|g|grams?)$' THEN 0.001
        WHEN measurement_concept_id = '3036277' AND COALESCE(NULLIF(unit_concept_id, '0'), LOWER(unit_source_value))
        ~ '^(9330|9327|in|inch(es)?|\[in_(i|us)\])$' THEN 2.54
        WHEN measurement_concept_id = '3036277' AND COALESCE(NULLIF(unit_concept_id, '0'), LOWER(unit_source_value))
        ~ '^(9546|m)$' THEN 100.0
        WHEN measurement_concept_id = '3016723' AND COALESCE(NULLIF(unit_concept_id, '0'), LOWER(unit_source_value))
        ~ '^(8749|[uµμ]mol/l)$' THEN 1 / 88.42
        WHEN measurement_concept_id = '3024128' AND COALESCE(NULLIF(unit_concept_id, '0'), LOWER(unit_source_value))
        ~ '^(8749|[uµμ]mol/l)$' THEN 1 / 17.1
        WHEN measurement_concept_id = '3013682' AND COALESCE(NULLIF(unit_concept_id, '0'), LOWER(unit_source_value))
        ~ '^(8753|mmol/l)$' THEN 2.801
        WHEN measurement_concept_id = '3004501' AND COALESCE(NULLIF(unit_concept_id, '0'), LOWER(unit_source_value))
        ~ '^(8753|mmol/l)$' THEN 18.016
        WHEN measurement_concept_id = '3006906' AND COALESCE(NULLIF(unit_concept_id, '0'), LOWER(unit_source_value))
        ~ '^(8753|mmol/l)$' THEN 4.008
        WHEN measurement_concept_id IN ('3024561', '3000963') AND COALESCE(NULLIF(unit_concept_id, '0'), LOWER(unit_source_value))
        ~ '^(8636|g/l)$' THEN 0.1
        END
      # Some exports leave the sign in the source's value alone.
      sign: >-
        CASE WHEN operator_concept_id = '4171756' THEN '<' WHEN operator_concept_id = '4171754' THEN '<='
        WHEN operator_concept_id = '4172704' THEN '>' WHEN operator_concept_id = '4171755' THEN '>='
        WHEN operator_concept_id NOT IN ('0', '4172703') THEN operator_concept_id
        WHEN value_source_value ~ '^[<>]=' THEN LEFT(value_source_value, 2)
        WHEN value_source_value ~ '^[<>]' THEN LEFT(value_source_value, 1) END
    events:
      - &measured
        code: MEASUREMENT//{concept}
        known: began
        delay: result
        needs: value_as_number
        where: NOT is_vital AND factor IS NULL
        value: value_as_number
        operator: sign
        text: NULLIF(value_as_concept_id, '0')
        unit: "{unit}"
        <<: *named
      - &vital {<<: *measured, where: is_vital AND factor IS NULL, delay: charting}
      - &converted
        <<: *vital
        needs: [value_as_number, factor]
        where: concept = '3025315'
        value: value_as_number * factor
        unit: kg
      - {<<: *converted, where: concept = '3036277', unit: cm}
      - {<<: *converted, where: concept = '3020891', value: (value_as_number - 32) * factor, unit: Cel}
      - {<<: *converted, where: "concept IN ('3024561', '3000963')", delay: result, unit: g/dL}
      - {<<: *converted, where: "NOT is_vital AND concept NOT IN ('3024561', '3000963')", delay: result, unit: mg/dL}
      # With no number it can be a culture or a billed test, which take days.
      - code: MEASUREMENT//{concept}
        known: *visit_over
        occurred: began
        delay: result
        where: value_as_number IS NULL
        text: >-
          CASE WHEN value_source_value ~ '^[<>]=? ?[0-9]*\.?[0-9]+$' THEN value_source_value
          ELSE NULLIF(value_as_concept_id, '0') END
        unit: "{unit}"
        <<: *named

  # The end, and the quantity that was given by then, are a later event than the start. Claims wait for the visit's end.
  drug_exposure:
    file: [drug_exposure, drug_exposure/*]
    times: [drug_exposure_start_datetime, drug_exposure_end_datetime]
    midnight_days: [drug_exposure_start_datetime, drug_exposure_end_datetime]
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
      began: COALESCE(drug_exposure_start_datetime, drug_exposure_start_date)
      ended: COALESCE(drug_exposure_end_datetime, drug_exposure_end_date)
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
    midnight_days: [device_exposure_start_datetime, device_exposure_end_datetime]
    dates: [device_exposure_start_date, device_exposure_end_date]
    optional:
      - device_exposure_start_datetime
      - device_exposure_end_datetime
      - device_exposure_end_date
      - device_source_value
    lookups: *visit
    derived:
      began: COALESCE(device_exposure_start_datetime, device_exposure_start_date)
      ended: COALESCE(device_exposure_end_datetime, device_exposure_end_date)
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
    midnight_days: [specimen_datetime]
    dates: [specimen_date]
    optional: [specimen_datetime, specimen_source_value]
    derived:
      began: COALESCE(specimen_datetime, specimen_date)
      concept: COALESCE(NULLIF(specimen_concept_id, '0'), 'SOURCE//' || specimen_source_value)
    events:
      - code: SPECIMEN//{concept}
        known: began
        <<: *named

  # A note is dated by the care that it describes, and can be written much later.
  note:
    file: [note, note/*]
    times: [note_datetime]
    midnight_days: [note_datetime]
    dates: [note_date]
    optional: [note_datetime]
    lookups: *visit
    derived:
      began: COALESCE(note_datetime, note_date)
      concept: note_class_concept_id
    events:
      - code: NOTE//{concept}
        known: *visit_over
        occurred: began
        delay: result
        text: note_text
        free_text: true
        <<: *named
