# `_sick` raises creatinine and heart rate, and the chance of kidney failure and death.
subjects: 300
suffix: .csv
tables:
  concept:
    rows:
      - {concept_id: 9201, concept_name: Inpatient visit}
      - {concept_id: 32037, concept_name: Intensive Care}
      - {concept_id: 3016723, concept_name: Creatinine}
      - {concept_id: 3027018, concept_name: Heart rate}
      - {concept_id: 197320, concept_name: Acute kidney failure}
      - {concept_id: 956874, concept_name: Furosemide}
  person:
    columns:
      person_id: 1 + row
      _sick: normal()
      gender_concept_id: ["8507", "8532"]
      year_of_birth: CAST(2088 - 5 * _sick + 12 * normal() AS INTEGER)
  visit_occurrence:
    per: person
    columns:
      visit_occurrence_id: 1000 + row
      visit_concept_id: ["9201"]
      visit_start_datetime: 8760 * uniform()
      visit_start_date: visit_start_datetime
      visit_end_datetime: visit_start_datetime + 30 + 90 * EXP(0.4 * _sick + 0.4 * normal())
      visit_end_date: visit_end_datetime
      _is_open: row % 60 = 59
      visit_type_concept_id: CASE WHEN _is_open THEN 32220 ELSE 32817 END
      _dies: _sick + normal() > 1.2 AND NOT _is_open
      discharged_to_concept_id: CASE WHEN _dies THEN 4216643 WHEN _is_open THEN 0 ELSE 581476 END
  death:
    per: visit_occurrence
    columns: {death_datetime: visit_end_datetime, death_date: visit_end_datetime}
    where: _dies
  condition_occurrence:
    per: visit_occurrence
    columns:
      condition_concept_id: CASE WHEN _sick + normal() > 0.5 THEN 197320 ELSE 0 END
      condition_source_value: [ZZCANARYZZ]
      condition_start_datetime: visit_start_datetime
      condition_start_date: visit_start_datetime
      condition_status_concept_id: CASE WHEN row % 15 = 0 THEN 32890 ELSE 32896 END
  measurement:
    per: visit_occurrence
    count: "9"
    columns:
      measurement_concept_id: CASE WHEN nth % 2 = 0 THEN 3016723 ELSE 3027018 END
      measurement_datetime: visit_start_datetime - 4 + 5 * nth
      measurement_date: measurement_datetime
      _creatinine: EXP(0.3 * _sick + 0.04 * nth * _sick + 0.08 * normal())
      _in_moles: row % 40 = 0
      operator_concept_id: CASE WHEN nth % 2 = 0 AND _creatinine < 0.5 AND NOT _in_moles THEN 4171756 END
      value_as_number: >-
        CASE WHEN nth % 2 = 1 THEN ROUND(84 + 8 * _sick + 9 * normal()) WHEN _in_moles THEN 88.42 * _creatinine
        ELSE GREATEST(_creatinine, 0.5) END
      unit_source_value: CASE WHEN nth % 2 = 1 THEN '/min' WHEN _in_moles THEN 'umol/L' ELSE 'mg/dL' END
  drug_exposure:
    per: visit_occurrence
    columns:
      drug_concept_id: ["956874"]
      drug_type_concept_id: ["32838"]
      drug_exposure_start_datetime: visit_start_datetime + 3
      drug_exposure_start_date: drug_exposure_start_datetime
      drug_exposure_end_datetime: visit_end_datetime
      drug_exposure_end_date: visit_end_datetime
      quantity: ROUND((visit_end_datetime - visit_start_datetime) / 12)
    where: _sick + normal() > 0
  visit_detail:
    per: visit_occurrence
    columns:
      visit_detail_id: 5000 + row
      visit_detail_concept_id: ["32037"]
      visit_detail_type_concept_id: visit_type_concept_id
      visit_detail_start_datetime: visit_start_datetime + 2 * uniform()
      visit_detail_start_date: visit_detail_start_datetime
      visit_detail_end_datetime: visit_end_datetime - CASE WHEN _dies THEN 0 ELSE 40 * uniform() END
      visit_detail_end_date: visit_detail_end_datetime
    where: _sick + normal() > 0.3
