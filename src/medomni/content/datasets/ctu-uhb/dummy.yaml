# `_severity` brings decelerations, and lowers the pH.
subjects: 160
tables:
  labours:
    columns:
      record: 1001 + row
      _severity: normal()
      age: CAST(30 + 4 * normal() AS INTEGER)
      parity: CAST(2 * uniform() AS INTEGER)
      weeks: CAST(37 + 5 * uniform() AS INTEGER)
      induced: ["0", "1"]
      ph: 7.2 - 0.07 * _severity + 0.05 * normal()
    files:
      - writer: ctg-fhr-uc-4hz
        path: "{record}"
        severity: _severity
        seconds: 2400
        comments: ["pH {ph:.2f}", BDecf NaN, Apgar1 8, Apgar5 9, "Gest. weeks {weeks}", Weight(g) 3400, "Age {age}",
                   Gravidity 2, "Parity {parity}", Diabetes 0, Hypertension 0, Preeclampsia 0, Liq. praecox 0,
                   Pyrexia 0, Meconium 0, Presentation 1, "Induced {induced}", Deliv. type 1, dbID ZZCANARYZZ]
