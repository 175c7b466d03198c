# `_frail` shows in the case table, and `_unstable` only in the recording. Both raise the risk.
subjects: 400
suffix: .csv
tables:
  cases:
    columns:
      caseid: row + 1
      subjectid: 1000 + row - CASE WHEN row % 20 = 1 THEN 1 ELSE 0 END
      _frail: normal()
      _unstable: normal()
      _risk: 0.6 * _frail + 0.8 * _unstable
      casestart: "0"
      anestart: CAST(-300 * uniform() AS INTEGER)
      opstart: CAST(1500 + 900 * uniform() AS INTEGER)
      opend: CAST(opstart + 7000 * EXP(0.2 * _frail + 0.4 * normal()) AS INTEGER)
      aneend: opend + 600
      caseend: opend + 900
      adm: CAST(-86400 * (1 + 2 * uniform()) AS INTEGER)
      icu_days: CASE WHEN _risk + 0.3 * normal() > 0.5 THEN CAST(1 + 4 * uniform() AS INTEGER) ELSE 0 END
      death_inhosp: CASE WHEN _risk + 0.3 * normal() > 1.1 THEN 1 ELSE 0 END
      dis: 86400 * (2 + icu_days + CAST(6 * uniform() AS INTEGER))
      age: CAST(LEAST(89, GREATEST(18, 59 + 8 * _frail + 10 * normal())) AS INTEGER)
      sex: [F, M]
      height: 163 + 8 * normal()
      weight: 62 + 10 * normal()
      bmi: weight * 10000 / (height * height)
      asa: CAST(LEAST(4, GREATEST(1, ROUND(2 + 0.8 * _frail + 0.4 * normal()))) AS INTEGER)
      emop: CASE WHEN _frail + normal() > 1.6 THEN 1 ELSE 0 END
      department: [General surgery, Thoracic surgery, Urology]
      optype: [Colorectal, Stomach, Major resection, Others]
      dx: [Cancer, Benign tumour]
      opname: [Resection, Excision]
      approach: [Open, Videoscopic]
      position: [Supine, Lithotomy]
      ane_type: [General]
      preop_htn: CASE WHEN uniform() < 0.3 THEN 1 ELSE 0 END
      preop_dm: CASE WHEN uniform() < 0.1 THEN 1 ELSE 0 END
      preop_ecg: [Normal Sinus Rhythm]
      preop_pft: [Normal, Normal, Mild obstructive]
      preop_hb: 12.8 - _frail + normal()
      preop_plt: 240 + 60 * normal()
      preop_alb: 4 - 0.4 * _frail + 0.25 * normal()
      preop_cr: 0.85 * EXP(0.2 * _frail + 0.2 * normal())
      airway: [Oral]
      aline1: [Left radial, Right radial]
      intraop_ebl: ROUND(200 * EXP(0.3 * _frail + 0.8 * normal()))
      intraop_rbc: CASE WHEN intraop_ebl > 800 THEN 2 ELSE 0 END
      preop_ph: CASE WHEN row = 7 THEN 4.2 WHEN row % 12 = 0 THEN 7.4 + 0.04 * normal() END
  recordings:
    per: cases
    columns:
      _begins: caseend - 20  # A short stretch that runs past T keeps the files small.
    files:
      - writer: vital
        path: vital_files/{caseid:04}.vital
        severity: _unstable
        seconds: 24
        silent_for: _begins
        tracks: [SNUADC/ART, SNUADC/ECG_II]
  labs:
    per: cases
    count: "4"
    columns:
      dt: CAST(86400 * (nth - 0.5) AS INTEGER)
      name: [cr]
      result: preop_cr * EXP(CASE WHEN dt > 0 THEN 0.25 * _risk ELSE 0 END + 0.08 * normal())
