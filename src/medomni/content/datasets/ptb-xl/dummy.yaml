# `_severity` shows in the ECG, and moves every diagnosis.
subjects: 200
suffix: .csv
tables:
  ecgs:
    columns:
      ecg_id: row + 1
      patient_id: 1000 + row - CASE WHEN row % 20 = 2 THEN 2 ELSE 0 END
      _severity: normal()
      age: ROUND(LEAST(89, GREATEST(18, 60 + 6 * _severity + 12 * normal())))
      sex: ["0", "1"]
      height: ROUND(168 + 9 * normal())
      weight: ROUND(72 + 12 * normal())
      report: [ZZCANARYZZ]
      scp_codes: >-
        CONCAT('{', CASE WHEN _severity + 0.5 * normal() < 0 THEN '''NORM'': 100.0' ELSE
        CONCAT('''NDT'': 100.0', CASE WHEN uniform() < 0.6 THEN ', ''IMI'': 50.0' ELSE '' END,
        CASE WHEN uniform() < 0.6 THEN ', ''CRBBB'': 100.0' ELSE '' END,
        CASE WHEN uniform() < 0.6 THEN ', ''LVH'': 100.0' ELSE '' END) END,
        CASE WHEN _severity + 0.5 * normal() > 0.5 THEN ', ''AFIB'': 0.0}' ELSE '}' END)
      heart_axis: [ZZCANARYZZ]
      # Half are in fold 10, so that a small copy can be scored. A patient stays in one fold.
      strat_fold: CASE WHEN row % 2 = 0 THEN 10 ELSE 1 + row % 9 END
  recordings:
    per: ecgs
    files: [{writer: ecg-12lead-500hz-mv, path: "records500/00000/{ecg_id:05}_hr", severity: _severity, seconds: 10}]
