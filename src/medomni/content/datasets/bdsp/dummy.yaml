# As in a real copy, the tables list everyone and only the source population's nights are on disk.
# `_severity` shows in the signals, and moves every scored measure and diagnosis.
subjects: 640
suffix: .parquet
tables:
  patients:
    columns:
      bdsppatientid: 170000000 + row
      _severity: normal()
      _female: 0.8 * normal() - 0.6 * _severity > 0
      _age: ROUND(LEAST(89, GREATEST(18, 60 + 6 * _severity + 12 * normal())))
      _last: 24 * CAST(400 + 900 * uniform() AS INTEGER) + 22
      _dies: _severity + normal() > 0.9
  nights:
    per: patients
    count: CASE WHEN row % 12 = 0 THEN 2 ELSE 1 END
    suffix: .csv
    columns:
      SiteID: [I0006]
      BDSPPatientID: bdsppatientid
      BIDSFolder: CONCAT('sub-I0006', CAST(bdsppatientid AS VARCHAR))
      SessionID: 2 - nth
      StartDateTime: _last - 24 * 300 * nth
      RecordingDuration: 30 * CAST(700 + 200 * uniform() AS INTEGER)
      AgeAtVisit: CAST(_age - nth AS INTEGER)
      SexDSC: CASE WHEN _female THEN 'Female' ELSE 'Male' END
      StudyType: CASE WHEN _severity > 1 THEN 'Split night ZZCANARYZZ' ELSE 'Diagnostic' END
  demographics:
    per: patients
    columns:
      bdsp_patient_id: bdsppatientid
      race: ["African American  or Black", "African American  or Black", "African American  or Black", Caucasian or White,
             Caucasian or White, Caucasian or White, Asian, Multiple, Patient Declines]
      ethnic_group: [ZZCANARYZZ]
      gender: [ZZCANARYZZ]
      shifted_date_of_birth: [ZZCANARYZZ]
      shifted_date_of_death: CASE WHEN _dies THEN _last + 24 * (20 + 200 * uniform()) END
  diseases:
    rows:
      - {dx_code_icd_10: I50.22, dx_cd_icd9: "428.22", _base: -0.1, _slope: 0.9, _days: -200}
      - {dx_code_icd_10: F32.9, dx_cd_icd9: "311", _base: -0.1, _slope: 0.8, _days: -200}
      - {dx_code_icd_10: G47.33, dx_cd_icd9: "327.23", _base: 0, _slope: 4, _days: -100}
      - {dx_code_icd_10: I10, dx_cd_icd9: "401.9", _base: 0, _slope: 0.5, _days: -300}
      - {dx_code_icd_10: Z00.00, dx_cd_icd9: V70.0, _base: 9, _slope: 0, _days: -350}
      - {dx_code_icd_10: I50.9, dx_cd_icd9: null, _base: -1, _slope: 0.5, _days: 60}
      - {dx_code_icd_10: ZZCANARYZZ, dx_cd_icd9: null, _base: 2, _slope: 0, _days: 230}
  diagnosis:
    per: demographics
    cross: diseases
    columns:
      shifted_dx_time_date: _last + 24 * (_days + 30 * uniform())
    where: >-
      _base + _slope * _severity + normal() > 0
      AND COALESCE(shifted_dx_time_date < shifted_date_of_death, TRUE)
  recordings:
    per: nights
    columns:
      _stem: CONCAT('PSG/bids/I0006/', bidsfolder, '/ses-', CAST(sessionid AS VARCHAR), '/eeg/', bidsfolder, '_ses-', CAST(sessionid AS VARCHAR))
      _wake: LEAST(0.6, GREATEST(0.03, 0.2 + 0.06 * _severity + 0.06 * normal()))
      _deep: GREATEST(0.01, 0.1 - 0.03 * _severity + 0.03 * normal())
      _rem: GREATEST(0.01, 0.15 - 0.03 * _severity + 0.04 * normal())
      _apnoeas: 14 * EXP(1.0 * _severity + 0.7 * normal())
      _arousals: 15 * EXP(0.4 * _severity + 0.35 * normal())
      _kicks: 14 * EXP(0.5 * _severity + 0.5 * normal())
    where: population(bdsppatientid) < 0.1
    # A file holds only the first minutes of its night, to keep it small.
    files: [{writer: psg, path: "{_stem}.h5", severity: _severity, seconds: 180, start: startdatetime}]
  stages:
    per: recordings
    count: recordingduration / 30
    columns:
      Epoch: nth + 1
      _chance: uniform()
      Sleep_Stage: >-
        CASE WHEN nth < 4 THEN NULL WHEN uniform() < _wake THEN 'W' WHEN _chance < _deep THEN 'N3'
        WHEN _chance < _deep + _rem THEN 'R' WHEN _chance > 0.9 THEN 'N1' ELSE 'N2' END
    files: [{writer: table, path: "{_stem}_scores.csv"}]
  annotations:
    per: recordings
    count: (LEAST(_apnoeas, 110) + _arousals + _kicks + 5) * (1 - _wake) * recordingduration / 3600
    columns:
      Epoch: 1 + CAST(uniform() * recordingduration / 30 AS INTEGER)
      _chance: uniform() * (_apnoeas + _arousals + _kicks + 5)
      _breathing: [Apnea, Apnea Obstructive, Apnea Central, Hypopnea, Hypopnea Obstructive]
      _waking: [Arousal, RERAArousal, Resp Arousal, Spontaneous Arousal, LM Arousal, Apnea Arousal]
      _other: [PLM, Resp Related LM, RERA Event, Desaturation, Supine, "12", Inspiration, Flow Limitation,
               Snore, Apneic-Phase, No Effort, Left Toes Down, Snoring - Loud, Optimal Pressure Start, Note]
      Event: >-
        CASE WHEN _chance < _apnoeas THEN _breathing WHEN _chance < _apnoeas + _arousals THEN _waking
        WHEN _chance < _apnoeas + _arousals + _kicks THEN 'LM' ELSE _other END
      Comment: [ZZCANARYZZ]
    files: [{writer: table, path: "{_stem}_events.csv"}]
