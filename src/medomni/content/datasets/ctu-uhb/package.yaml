description: CTU-UHB, cardiotocograms of 552 labours in Brno, with cord blood gases.

editions:
  - {name: 1.0.0, policy: open, marker: {file: "[12]???.hea", contains: "#----- Additional parameters for record"}}

modules:
  core: [., 1.0.0, ctu-uhb-ctgdb/*, physionet.org/files/ctu-uhb-ctgdb/*, ctu-?hb-intrapartum-*]

# A subject is one labour. Its times count seconds from the start of its recording, which ends at the birth.
subjects: labours
subject: record
origin: 2100-01-01 00:00:00

tables:
  labours:
    tree: "{record}.hea"
    comments:
      age: Age
      gravidity: Gravidity
      parity: Parity
      weeks: Gest. weeks
      diabetes: Diabetes
      hypertension: Hypertension
      preeclampsia: Preeclampsia
      early_rupture: Liq. praecox
      induced: Induced
      pyrexia: Pyrexia
      meconium: Meconium
      presentation: Presentation
      delivery: Deliv. type
      weight: Weight(g)
      ph: pH
      base_deficit: BDecf
      apgar1: Apgar1
      apgar5: Apgar5
    numbers: [age, gravidity, parity, weeks, diabetes, hypertension, preeclampsia, early_rupture, induced, pyrexia,
              meconium, presentation, delivery, weight, ph, base_deficit, apgar1, apgar5]
    events:
      - {code: AGE, known: "0", value: age, needs: age, unit: years, description: The mother's age}
      - code: PREGNANCY//$column
        known: "0"
        value: $column
        for_each:
          gravidity: {description: "Pregnancies, with this one"}
          parity: {description: Earlier births}
          weeks: {description: Length of the pregnancy, unit: weeks}
          diabetes: {description: Diabetes (1 is yes)}
          hypertension: {description: Hypertension (1 is yes)}
          preeclampsia: {description: Pre-eclampsia (1 is yes)}
          early_rupture: {description: Membranes ruptured before labour (1 is yes)}
          induced: {description: Labour was induced (1 is yes)}
      - {code: FILE//ctg-fhr-uc-4hz, known: "0", file: {}}
      - {code: CTG_END, known: header_seconds, description: The cardiotocogram ended}
      # These have no time, and the first three may have been seen only at the birth. Half an hour is our choice.
      - code: BIRTH//$column
        known: header_seconds + 1800
        value: $column
        for_each:
          pyrexia: {description: Fever in labour (1 is yes)}
          meconium: {description: Meconium in the fluid (1 is yes)}
          presentation: {description: "Presentation, by the publisher's code"}
          delivery: {description: "Delivery (1 is vaginal, 2 is caesarean)"}
          weight: {description: Birth weight, unit: g}
          ph: {description: pH of the umbilical artery}
          base_deficit: {description: Base deficit in extracellular fluid, unit: mmol/L}
          apgar1: {description: Apgar score at 1 minute}
          apgar5: {description: Apgar score at 5 minutes}
