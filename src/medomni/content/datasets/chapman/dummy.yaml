# `_severity` makes the rhythm irregular. Every tenth record is numbered as Ningbo's are.
subjects: 60
tables:
  records:
    columns:
      record: row + CASE WHEN row % 10 = 9 THEN 20000 ELSE 1 END
      _severity: normal()
      age: CAST(LEAST(89, GREATEST(18, 60 + 6 * _severity + 12 * normal())) AS INTEGER)
      sex: [Male, Female]
      dx: >-
        CASE WHEN _severity + 0.5 * normal() < 0.5 THEN '426783006'
        WHEN record < 20000 THEN '164889003,164934002' ELSE '164890007' END
    files:
      - writer: ecg-12lead-500hz-mv
        path: WFDBRecords/01/010/JS{record:05}
        severity: _severity
        seconds: 10
        comments: ["Age: {age}", "Sex: {sex}", "Dx: {dx}", "Hx: ZZCANARYZZ"]
