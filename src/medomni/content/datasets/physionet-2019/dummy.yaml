# The vital signs drift in the twelve hours before an onset, and a septic stay's record ends soon after it.
subjects: 150
tables:
  stays:
    columns:
      site: CASE WHEN row % 2 = 0 THEN 'A' ELSE 'B' END
      stay: 100001 + row
      _age: ROUND(25 + 60 * uniform())
      _sex: CAST(FLOOR(2 * uniform()) AS INTEGER)
      _medical: CAST(FLOOR(2 * uniform()) AS INTEGER)
      _before: -30 * uniform()
      _hours: CAST(12 + 16 * uniform() AS INTEGER)
      _onset: CASE WHEN uniform() < 0.3 THEN _hours - 3 ELSE 1000 END
  hours:
    per: stays
    count: _hours
    columns:
      _ill: GREATEST(0, LEAST(1, (nth + 13 - _onset) / 8.0))
      _drawn: uniform() < 0.1
      HR: 84 + 14 * _ill + 12 * normal()
      O2Sat: LEAST(100, 97 + 2 * normal())
      Temp: 36.9 + 0.7 * _ill + 0.5 * normal()
      SBP: 122 + 15 * normal()
      MAP: 81 - 6 * _ill + 10 * normal()
      DBP: 62 + 9 * normal()
      Resp: 18 + 4 * _ill + 3 * normal()
      EtCO2: CASE WHEN _drawn THEN 34 + 4 * normal() END
      BaseExcess: CASE WHEN _drawn THEN 0 + 3 * normal() END
      HCO3: CASE WHEN _drawn THEN 24 + 3 * normal() END
      FiO2: CASE WHEN _drawn THEN 0.5 + 0.06 * normal() END
      pH: CASE WHEN _drawn THEN 7.39 + 0.05 * normal() END
      PaCO2: CASE WHEN _drawn THEN 41 + 6 * normal() END
      SaO2: CASE WHEN _drawn THEN 94 + 1 * normal() END
      AST: CASE WHEN _drawn THEN 45 + 8 * normal() END
      BUN: CASE WHEN _drawn THEN 22 + 4 * normal() END
      Alkalinephos: CASE WHEN _drawn THEN 80 + 15 * normal() END
      Calcium: CASE WHEN _drawn THEN 8.4 + 0.6 * normal() END
      Chloride: CASE WHEN _drawn THEN 105 + 5 * normal() END
      Creatinine: CASE WHEN _drawn THEN 1.1 + 0.2 * normal() END
      Bilirubin_direct: CASE WHEN _drawn THEN 0.3 + 0.05 * normal() END
      Glucose: CASE WHEN _drawn THEN 130 + 22 * normal() END
      Lactate: CASE WHEN _drawn THEN 1.9 + 0.35 * normal() END
      Magnesium: CASE WHEN _drawn THEN 2 + 0.25 * normal() END
      Phosphate: CASE WHEN _drawn THEN 3.4 + 0.6 * normal() END
      Potassium: CASE WHEN _drawn THEN 4.1 + 0.5 * normal() END
      Bilirubin_total: CASE WHEN _drawn THEN 0.9 + 0.15 * normal() END
      TroponinI: CASE WHEN _drawn THEN 0.3 + 0.05 * normal() END
      Hct: CASE WHEN _drawn THEN 31 + 4 * normal() END
      Hgb: CASE WHEN _drawn THEN 10.5 + 1.5 * normal() END
      PTT: CASE WHEN _drawn THEN 35 + 5 * normal() END
      WBC: CASE WHEN _drawn THEN 11 + 2 * normal() END
      Fibrinogen: CASE WHEN _drawn THEN 280 + 50 * normal() END
      Platelets: CASE WHEN _drawn THEN 200 + 35 * normal() END
      Age: _age
      Gender: _sex
      Unit1: _medical
      Unit2: 1 - _medical
      HospAdmTime: _before
      ICULOS: nth + 1
      SepsisLabel: CASE WHEN iculos >= _onset - 6 THEN 1 ELSE 0 END
    files: [{writer: table, path: "training_set{site}/p{stay}.psv"}]
