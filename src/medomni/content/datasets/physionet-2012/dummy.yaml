# `_frail` moves the measurements and raises the risk.
subjects: 300
tables:
  stays:
    columns:
      recordid: 130000 + row
      part: CASE WHEN row % 3 = 0 THEN 'a' WHEN row % 3 = 1 THEN 'b' ELSE 'c' END
      _frail: normal()
  parameters:  # `_times` is how often each is measured; 0 for what is stated at admission.
    rows:
      - {name: RecordID, _times: 0, _level: 0, _slope: 0, _spread: 0}
      - {name: Age, _times: 0, _level: 64, _slope: 6, _spread: 9}
      - {name: Gender, _times: 0, _level: 0, _slope: 0, _spread: 0}
      - {name: Height, _times: 0, _level: -1, _slope: 0, _spread: 0}
      - {name: ICUType, _times: 0, _level: 0, _slope: 0, _spread: 0}
      - {name: HR, _times: 6, _level: 86, _slope: 6, _spread: 12}
      - {name: NIMAP, _times: 4, _level: 78, _slope: -4, _spread: 10}
      - {name: GCS, _times: 3, _level: 10, _slope: -1, _spread: 1}
      - {name: BUN, _times: 2, _level: 30, _slope: 5, _spread: 5}
  series:
    per: stays
    cross: parameters
  records:
    per: series
    count: GREATEST(_times, 1)
    columns:
      _minutes: CASE WHEN _times = 0 THEN 0 ELSE CAST(2880 * (nth + uniform()) / _times AS INTEGER) END
      Time: >-
        CONCAT(CAST(_minutes // 600 AS VARCHAR), CAST(_minutes // 60 % 10 AS VARCHAR), ':',
        CAST(_minutes % 60 // 10 AS VARCHAR), CAST(_minutes % 10 AS VARCHAR))
      Parameter: name
      Value: >-
        CAST(CASE WHEN name = 'RecordID' THEN recordid WHEN name = 'Gender' THEN FLOOR(2 * uniform())
        WHEN name = 'ICUType' THEN 1 + FLOOR(4 * uniform())
        ELSE ROUND(_level + _slope * _frail + _spread * normal()) END AS INTEGER)
    files: [{writer: table, path: "set-{part}/{recordid}.txt"}]
  outcomes:
    per: stays
    columns:
      RecordID: recordid
      SAPS-I: [ZZCANARYZZ]
      SOFA: [ZZCANARYZZ]
      Length_of_stay: CAST(3 + 20 * uniform() AS INTEGER)
      _died: _frail + 0.7 * normal() > 0.8
      Survival: CASE WHEN _died THEN length_of_stay ELSE -1 END
      In-hospital_death: CASE WHEN _died THEN 1 ELSE 0 END
    files: [{writer: table, path: "Outcomes-{part}.txt"}]
