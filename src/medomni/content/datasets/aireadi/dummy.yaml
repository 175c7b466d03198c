# Four hidden traits show in the files: `_sugar` in glucose, `_eye` in the retina, `_heart` in the ECG and `_unfit` on
# the wrist. Each variable follows one `driver`, with noise. Only some participants have every kind of file.
subjects: 100
suffix: .csv
start: 2023-07-20 00:00:00
texts:
  dataset_description.json: '{"title": "Generated data in the layout of AI-READI", "version": "3.0.0"}'
  retinal_photography/cfp/icare_eidon/1001/.azDownload-1001_eidon_cfp.dcm: ZZCANARYZZ
tables:
  person:
    columns:
      person_id: 1001 + row
      _sugar: normal()
      _eye: 0.4 * _sugar + 0.9 * normal()
      _heart: normal()
      _unfit: 0.4 * _sugar + 0.9 * normal()
      _risk: 0.6 * _eye + 0.6 * _unfit + 0.7 * normal()
      _diabetes: CASE WHEN _risk > 0.5 THEN 2 WHEN _risk > -0.5 THEN 1 ELSE 0 END
      _mood: LEAST(30, GREATEST(0, ROUND(9.5 + 3.5 * _unfit + 3.5 * normal())))
      _visit: 24 * CAST(700 * uniform() AS INTEGER) + 9
      _worn: _visit + 7 + CASE WHEN row % 25 = 9 THEN 120 WHEN row % 25 = 19 THEN -20 ELSE 0 END  # Some begin late or early.
      gender_source_value: [" "]
      year_of_birth: CAST(1963 - 3 * _eye - 3 * _heart + 8 * normal() AS INTEGER)
  participants:
    per: person
    columns:
      participant_id: person_id
      study_group: CONCAT('ZZCANARYZZ', CAST(_diabetes AS VARCHAR))
    files: [{writer: table, path: participants.tsv}]
  visit_occurrence:
    per: person
    count: "2"
    columns: {visit_occurrence_id: 5000 + row, visit_start_date: _visit - 72 * nth}
  visits: {per: visit_occurrence, where: visit_start_date = _visit}
  tests:
    rows:
      - {source: "import_hba1c, HbA1c (%)", unit: "%", driver: diabetes, _mean: 5.3, _slope: 0.8, _noise: 0.2, _step: 0.1}
      - {source: "import_glucose, Glucose (mg/dL)", unit: "mg/dL", driver: sugar, _mean: 115, _slope: 18, _noise: 14, _step: 1}
      - {source: "import_insulin, Insulin (ng/mL)", unit: "ng/mL", driver: sugar, _mean: 1.2, _slope: 0.2, _noise: 0.3, _step: 0.01}
      - {source: "import_crp_hs, CRP - HS (mg/L)", unit: "mg/L", driver: unfit, _mean: 3, _slope: 1.2, _noise: 1.1, _step: 0.1, _low: 0.1}
      - {source: "import_triglycerides, Triglycerides (mg/dL)", unit: "mg/dL", driver: metabolic, _mean: 195, _slope: 45, _noise: 45, _step: 1, _low: 30}
      - {source: "import_total_cholesterol, Total cholesterol (mg/dL)", unit: "mg/dL", driver: metabolic, _mean: 185, _slope: 18, _noise: 25, _step: 1}
      - {source: "import_ldl_cholesterol, LDL cholesterol (mg/dL)", unit: "mg/dL", driver: metabolic, _mean: 100, _slope: 15, _noise: 20, _step: 1}
      - {source: "import_hdl_cholesterol, HDL cholesterol (mg/dL)", unit: "mg/dL", driver: unfit, _mean: 52, _slope: -7, _noise: 8, _step: 1}
      - {source: "lbscat_wbc, White blood cells (x10E3/uL)", unit: "x10E3/uL", driver: unfit, _mean: 6.8, _slope: 0.9, _noise: 1.1, _step: 0.1}
      - {source: "bmi_vsorres, BMI", unit: "kg/m2", driver: metabolic, _mean: 29, _slope: 3, _noise: 4, _step: 0.1}
      - {source: "waist_vsorres, Waist circumference (cm)", unit: "cm", driver: unfit, _mean: 98, _slope: 6, _noise: 10, _step: 1}
      - {source: "weight_vsorres, Weight (kg)", unit: "kg", driver: metabolic, _mean: 84, _slope: 9, _noise: 13, _step: 0.1}
      - {source: "bp1_sysbp_vsorres, Systolic (mmHg)", unit: "mmHg", driver: heart, _mean: 130, _slope: 9, _noise: 13, _step: 1}
      - {source: "moca_total_score, MoCA total", driver: ageing, _mean: 25.5, _slope: -1.8, _noise: 1.7, _step: 1, _low: 0, _high: 30}
      - {source: "moca_orientation, MoCA orientation", driver: ageing, _mean: 5.3, _slope: -0.5, _noise: 0.5, _step: 1, _low: 0, _high: 6}
      - {source: "moca_abstraction, MoCA abstraction", driver: ageing, _mean: 1.4, _slope: -0.4, _noise: 0.5, _step: 1, _low: 0, _high: 2}
      - {source: "moca_combined_mis_score, MoCA memory index", driver: ageing, _mean: 11, _slope: -1.7, _noise: 1.8, _step: 1, _low: 0, _high: 15}
      - {source: "naming, Naming", driver: ageing, _mean: 2.6, _slope: -0.4, _noise: 0.4, _step: 1, _low: 0, _high: 3}
      - {source: "delayed_recall_with_no_clue, Delayed recall", driver: ageing, _mean: 3, _slope: -1, _noise: 0.8, _step: 1, _low: 0, _high: 5}
      - {source: "clock_visuospatial_executive_time, Clock", driver: ageing, _mean: 60, _slope: 12, _noise: 10, _step: 1, _low: 5}
      - {source: "mssrffl, Right foot - felt", driver: sugar, _mean: 9.5, _slope: -1.3, _noise: 1.2, _step: 1, _low: 0, _high: 10}
      - {source: "msslffl, Left foot - felt", driver: sugar, _mean: 9.5, _slope: -1.3, _noise: 1.2, _step: 1, _low: 0, _high: 10}
      - {source: "viaodplog, Photopic letter score - OD", driver: eye, _mean: 80, _slope: -5, _noise: 5, _step: 1, _low: 0, _high: 100}
      - {source: "viaodmlog, Mesopic letter score - OD", driver: eye, _mean: 70, _slope: -5, _noise: 5, _step: 1, _low: 0, _high: 100}
      - {source: "viaodpscore, Photopic logMAR - OD", driver: eye, _mean: 0.1, _slope: 0.1, _noise: 0.03, _step: 0.01}
      - {source: "viaodsph, Sphere - OD", unit: "D", driver: eye, _mean: -0.8, _slope: -0.8, _noise: 1.3, _step: 0.25}
      - {source: "viaodcyl, Cylinder - OD", unit: "D", driver: eye, _mean: 0.8, _slope: 0.2, _noise: 0.4, _step: 0.25}
      - {source: "viaosplog, Photopic letter score - OS", driver: eye, _mean: 80, _slope: -5, _noise: 5, _step: 1, _low: 0, _high: 100}
      - {source: "viaosmlog, Mesopic letter score - OS", driver: eye, _mean: 70, _slope: -5, _noise: 5, _step: 1, _low: 0, _high: 100}
      - {source: "viaospscore, Photopic logMAR - OS", driver: eye, _mean: 0.1, _slope: 0.1, _noise: 0.03, _step: 0.01}
      - {source: "viaossph, Sphere - OS", unit: "D", driver: eye, _mean: -0.8, _slope: -0.8, _noise: 1.3, _step: 0.25}
      - {source: "viaoscyl, Cylinder - OS", unit: "D", driver: eye, _mean: 0.8, _slope: 0.2, _noise: 0.4, _step: 0.25}
      - {source: "import_albumin, Albumin (g/dL)", unit: ZZCANARYZZ, driver: sugar, _mean: 4, _slope: 0, _noise: 0.3, _step: 0.1, _days: 40}
  measurement:
    per: visits
    cross: tests
    columns:
      measurement_source_value: source
      measurement_date: _visit + 24 * COALESCE(_days, 0)
      measurement_datetime: measurement_date
      _driver: &driver >-
        CASE driver WHEN 'sugar' THEN _sugar WHEN 'eye' THEN _eye WHEN 'heart' THEN _heart WHEN 'unfit' THEN _unfit
        WHEN 'metabolic' THEN 0.7 * _sugar + 0.5 * _unfit WHEN 'ageing' THEN 0.7 * _eye + 0.5 * _sugar
        WHEN 'diabetes' THEN _diabetes ELSE _mood END
      _level: &value LEAST(_high, GREATEST(_low, _step * ROUND((_mean + _slope * _driver + _noise * normal()) / _step)))
      _is_below: source LIKE 'import_crp%' AND _level < 0.5
      operator_concept_id: CASE WHEN _is_below THEN 4171756 WHEN source LIKE 'import%' THEN 4172703 ELSE 0 END
      value_as_number: CASE WHEN _is_below THEN 0.5 WHEN source LIKE 'waist%' AND person_id = 1004 THEN 0 ELSE _level END
      unit_source_value: unit
  questions:
    rows:
      - {source: "mhoccur_ca, Cancer (any type)", driver: metabolic, _mean: 0.45, _slope: 0.4, _noise: 0.45, _step: 1, _low: 0, _high: 1}
      - {source: "mhoccur_crt, Cataracts", driver: eye, _mean: 0.45, _slope: 0.4, _noise: 0.4, _step: 1, _low: 0, _high: 1}
      - {source: "mhoccur_hbp, High blood pressure", driver: heart, _mean: 0.5, _slope: 0.4, _noise: 0.4, _step: 1, _low: 0, _high: 1}
      - {source: "mhterm_dm1, Type I diabetes", driver: diabetes, _mean: 0, _slope: 0, _noise: 0, _step: 1}
      - {source: "mhterm_dm2, Type II diabetes", driver: diabetes, _mean: -1, _slope: 1, _noise: 0, _step: 1, _low: 0, _high: 1}
      - {source: "mhterm_predm, Pre-diabetes", driver: diabetes, _mean: 0, _slope: 1, _noise: 0, _step: 1, _low: 0, _high: 1}
      - {source: "cmtrt_insln, Injects insulin", driver: diabetes, _mean: -0.6, _slope: 0.5, _noise: 0.2, _step: 1, _low: 0, _high: 1}
      - {source: "cmtrt_a1c, Takes pills to control A1C", driver: diabetes, _mean: -1, _slope: 1, _noise: 0, _step: 1, _low: 0, _high: 1}
      - {source: "mh_dm_age, At what age were you first told that you", driver: diabetes, _mean: 0, _slope: 25, _noise: 0, _step: 1}
      - {source: "paidscore, PAID score", driver: diabetes, _mean: 0, _slope: 4, _noise: 1, _step: 1, _low: 0}
      - {source: "dmlfeet, How often do you check your feet", driver: diabetes, _mean: 0, _slope: 1.5, _noise: 0.5, _step: 1, _low: 0}
      - {source: "dietscore, Diet score", driver: unfit, _mean: 5, _slope: 1, _noise: 1.6, _step: 1, _low: 0}
      - {source: "years_of_education, Years of education", unit: "years", driver: ageing, _mean: 15, _slope: -1, _noise: 2.5, _step: 1}
      - {source: "susmkncf, Smoked 100 cigarettes", driver: unfit, _mean: 0.3, _slope: 0.2, _noise: 0.4, _step: 1, _low: 0, _high: 1}
      - {source: "cestl, CES-D-10 score", driver: mood, _mean: 0, _slope: 1, _noise: 0, _step: 1}
      - {source: "ces1, CES-D item 1", driver: mood, _mean: -0.45, _slope: 0.1, _noise: 0, _step: 1}
      - {source: "ces2, CES-D item 2", driver: mood, _mean: -0.35, _slope: 0.1, _noise: 0, _step: 1}
      - {source: "ces3, CES-D item 3", driver: mood, _mean: -0.25, _slope: 0.1, _noise: 0, _step: 1}
      - {source: "ces4, CES-D item 4", driver: mood, _mean: -0.15, _slope: 0.1, _noise: 0, _step: 1}
      - {source: "ces5, CES-D item 5", driver: mood, _mean: -0.05, _slope: 0.1, _noise: 0, _step: 1}
      - {source: "ces6, CES-D item 6", driver: mood, _mean: 0.05, _slope: 0.1, _noise: 0, _step: 1}
      - {source: "ces7, CES-D item 7", driver: mood, _mean: 0.15, _slope: 0.1, _noise: 0, _step: 1}
      - {source: "ces8, CES-D item 8", driver: mood, _mean: 0.25, _slope: 0.1, _noise: 0, _step: 1}
      - {source: "ces9, CES-D item 9", driver: mood, _mean: 0.35, _slope: 0.1, _noise: 0, _step: 1}
      - {source: "ces10, CES-D item 10", driver: mood, _mean: 0.45, _slope: 0.1, _noise: 0, _step: 1}
      - {source: "mhoccur_cnsot, Other conditions", words: ZZCANARYZZ, driver: sugar, _mean: 0, _slope: 0, _noise: 0, _step: 1}
  observation:
    per: visits
    cross: questions
    formats: {observation_date: "%-m/%-d/%y", observation_datetime: "%-m/%-d/%y 0:00"}
    columns:
      observation_source_value: source
      observation_date: _visit - 72
      observation_datetime: observation_date
      _driver: *driver
      _answer: *value
      _declined: uniform() < 0.03 AND source ~ '^(mhoccur_c|susmk)' AND words IS NULL
      _no_answer: ["555", "777", "888", "999"]
      value_as_number: CASE WHEN _declined THEN CAST(_no_answer AS DOUBLE) ELSE _answer END
      value_as_string: COALESCE(words, CAST(value_as_number AS VARCHAR))
      unit_source_value: unit
  condition_occurrence:
    per: observation
    columns: {condition_source_value: source, condition_start_date: observation_date, visit_occurrence_id: visit_occurrence_id}
    where: source LIKE 'mh%' AND value_as_number = 1
  procedure_occurrence:
    per: visits
    columns:
      procedure_source_value: ["monofilament, Monofilament test"]
      procedure_date: _visit
      visit_occurrence_id: visit_occurrence_id
  fully_examined: {per: person, where: person_id <= 1030}
  fundus:
    per: person
    files:
      - {writer: fundus-photography-2d, path: "retinal_photography/cfp/icare_eidon/{person_id}/{person_id}_eidon_cfp", severity: _eye}
  ecg:
    per: person
    files:
      - {writer: ecg-12lead-500hz-mv, path: "cardiac_ecg/ecg_12lead/philips_tc30/{person_id}/{person_id}_ecg", severity: _heart}
  glucose:
    per: person
    files:
      - {writer: cgm-5min-mgdl, path: "wearable_blood_glucose/continuous_glucose_monitoring/dexcom_g6/{person_id}/{person_id}_DEX", severity: _sugar, seconds: 172800, start: _worn}
  heart_rate:
    per: person
    files:
      - {writer: wearable-hr-1min-bpm, path: "wearable_activity_monitor/heart_rate/garmin_vivosmart5/{person_id}/{person_id}_heartrate", severity: _unfit, seconds: 43200, start: _worn}
  oxygen_saturation:
    per: fully_examined
    files:
      - {writer: wearable-spo2-1min-pct, path: "wearable_activity_monitor/oxygen_saturation/garmin_vivosmart5/{person_id}/{person_id}_oxygensaturation", severity: _unfit, seconds: 21600, start: _worn}
  respiratory_rate:
    per: fully_examined
    files:
      - {writer: wearable-resprate-1min-brpm, path: "wearable_activity_monitor/respiratory_rate/garmin_vivosmart5/{person_id}/{person_id}_respiratoryrate", severity: _unfit, seconds: 21600, start: _worn}
  physical_activity:
    per: fully_examined
    files:
      - {writer: numeric-observation, path: "wearable_activity_monitor/physical_activity/garmin_vivosmart5/{person_id}/{person_id}_activity", severity: _unfit, seconds: 43200, start: _worn}
  autofluorescence:
    per: fully_examined
    files:
      - {writer: fundus-faf-mono8-2d, path: "retinal_photography/faf/icare_eidon/{person_id}/{person_id}_eidon_faf", severity: _eye}
  oct:
    per: fully_examined
    files:
      - {writer: oct-volume-raster-mono8-3d, path: "retinal_oct/structural_oct/topcon_maestro2/{person_id}/{person_id}_maestro2_3d_macula_oct", severity: _eye}
      - {writer: oct-bscanset-radial24-circle3-mono8, path: "retinal_oct/structural_oct/heidelberg_spectralis/{person_id}/{person_id}_spectralis_onh_rc_hr_oct", severity: _eye}
  octa_enface:
    per: fully_examined
    files:
      - {writer: octa-enface-slab-mono8-2d, path: "retinal_octa/enface/topcon_maestro2/{person_id}/{person_id}_maestro2_enface", severity: _eye}
  octa_flow:
    per: fully_examined
    files:
      - {writer: octa-flowcube-mono8-3d, path: "retinal_octa/flow_cube/topcon_maestro2/{person_id}/{person_id}_maestro2_flow_cube", severity: _eye}
  segmentation:
    per: fully_examined
    files:
      - {writer: retinal-heightmap-surfaces-f32, path: "retinal_octa/segmentation/topcon_maestro2/{person_id}/{person_id}_maestro2_segmentation", severity: _eye}
  flio:
    per: fully_examined
    files:
      - {writer: flio-tcspc-256x256x1024bin-u16, path: "retinal_flio/flio/heidelberg_flio/{person_id}/{person_id}_flio_long_wavelength", severity: _eye}
  kinds_of_file:
    rows:
      - {folder: retinal_photography/cfp/icare_eidon, name: eidon_cfp.dcm}
      - {folder: cardiac_ecg/ecg_12lead/philips_tc30, name: ecg.hea}
      - {folder: cardiac_ecg/ecg_12lead/philips_tc30, name: ecg.dat}
      - {folder: wearable_blood_glucose/continuous_glucose_monitoring/dexcom_g6, name: DEX.json}
      - {folder: wearable_activity_monitor/heart_rate/garmin_vivosmart5, name: heartrate.json}
      - {folder: wearable_activity_monitor/oxygen_saturation/garmin_vivosmart5, name: oxygensaturation.json, _last_id: 1030}
      - {folder: wearable_activity_monitor/respiratory_rate/garmin_vivosmart5, name: respiratoryrate.json, _last_id: 1030}
      - {folder: wearable_activity_monitor/physical_activity/garmin_vivosmart5, name: activity.json, _last_id: 1030}
      - {folder: retinal_photography/faf/icare_eidon, name: eidon_faf.dcm, _last_id: 1030}
      - {folder: retinal_oct/structural_oct/topcon_maestro2, name: maestro2_3d_macula_oct.dcm, _last_id: 1030}
      - {folder: retinal_oct/structural_oct/heidelberg_spectralis, name: spectralis_onh_rc_hr_oct.dcm, _last_id: 1030}
      - {folder: retinal_octa/enface/topcon_maestro2, name: maestro2_enface.dcm, _last_id: 1030}
      - {folder: retinal_octa/flow_cube/topcon_maestro2, name: maestro2_flow_cube.dcm, _last_id: 1030}
      - {folder: retinal_octa/segmentation/topcon_maestro2, name: maestro2_segmentation.dcm, _last_id: 1030}
      - {folder: retinal_flio/flio/heidelberg_flio, name: flio_long_wavelength.dcm, _last_id: 1030}
  manifests:
    per: person
    cross: kinds_of_file
    columns:
      participant_id: person_id
      filepath: CONCAT('/', folder, '/', CAST(person_id AS VARCHAR), '/', CAST(person_id AS VARCHAR), '_', name)
      _modality: SPLIT_PART(folder, '/', 1)
    where: COALESCE(person_id <= _last_id, TRUE)
    files: [{writer: table, path: "{_modality}/manifest.tsv"}]
