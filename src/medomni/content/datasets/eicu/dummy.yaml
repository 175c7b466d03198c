# `_frail` moves the measurements and raises each risk. Times are minutes, as in eICU.
subjects: 200
tables:
  hospital:
    rows:
      - {hospitalid: "1", region: Midwest}
      - {hospitalid: "2", region: South}
      - {hospitalid: "3", region: West}
      - {hospitalid: "4", region: West}
  patient:
    columns:
      patientunitstayid: 1000000 + row
      uniquepid: CONCAT('001-', CAST(10000 + row - CASE WHEN row % 10 = 9 THEN 1 ELSE 0 END AS VARCHAR))
      _frail: normal()
      _dies: _frail + 0.8 * normal()
      _injured: _frail + normal() > 0.6
      _infected: _frail + normal() > 0.6
      hospitalid: 1 + row // 10 % 4
      gender: [Female, Male]
      _age: CAST(30 + 65 * uniform() AS INTEGER)
      age: CASE WHEN _age > 89 THEN '> 89' ELSE CAST(_age AS VARCHAR) END
      ethnicity: [Caucasian, African American, Hispanic]
      unittype: [MICU, SICU, Med-Surg ICU]
      unitstaytype: [admit]
      unitadmitsource: [Emergency Department, Floor, Operating Room]
      admissionheight: 170 + 8 * normal()
      admissionweight: 55 + 50 * uniform()
      dischargeweight: [ZZCANARYZZ]
      hospitaladmitoffset: CAST(-2000 * uniform() AS INTEGER)
      unitdischargeoffset: CAST(1200 + 2400 * uniform() AS INTEGER)
      unitdischargestatus: CASE WHEN _dies > 1 THEN 'Expired' ELSE 'Alive' END
      hospitaldischargeoffset: unitdischargeoffset + CASE WHEN _dies > 1 THEN 0 ELSE CAST(5000 * uniform() AS INTEGER) END
      hospitaldischargestatus: CASE WHEN _dies > 0.7 THEN 'Expired' ELSE 'Alive' END
      _onset: CAST(unitdischargeoffset * (0.4 + 0.4 * uniform()) AS INTEGER)
  apachepatientresult:
    per: patient
    columns:
      apacheversion: [IVa]
      apachescore: CAST(60 + 12 * _frail + 8 * normal() AS INTEGER)
      predictedicumortality: 1 / (1 + EXP((85 - apachescore) / 14.0))
      predictedhospitalmortality: 1 / (1 + EXP((77 - apachescore) / 14.0))
      actualhospitalmortality: [ZZCANARYZZ]
  admissiondx:
    per: patient
    columns:
      admitdxenteredoffset: CAST(200 * uniform() AS INTEGER)
      admitdxpath: [admission diagnosis|Elective|Yes, admission diagnosis|Elective|No]
  diagnosis:
    per: patient
    columns:
      diagnosisoffset: CAST(900 * uniform() AS INTEGER)
      diagnosisstring: [cardiovascular|arrhythmias|atrial fibrillation, pulmonary|respiratory failure|hypoxemia]
      activeupondischarge: [ZZCANARYZZ]
  careplangeneral:
    per: patient
    columns:
      cplitemoffset: CAST(120 * uniform() AS INTEGER)
      cplgroup: [Ventilation]
      cplitemvalue: CASE WHEN _frail + normal() > 0.5 THEN 'Ventilated - rapid wean/extubation' ELSE 'Spontaneous - adequate' END
  microlab:
    per: patient
    where: _infected
    columns:
      culturetakenoffset: _onset
      culturesite: ["Blood, Venipuncture"]
      organism: [no growth, Escherichia coli]
  medication:
    per: patient
    columns:
      drugorderoffset: _onset + CAST(90 * uniform() AS INTEGER)
      drugstartoffset: drugorderoffset + 30
      drugname: CASE WHEN _infected THEN 'VANCOMYCIN 1 G IV SOLR' ELSE 'PANTOPRAZOLE 40 MG IV SOLR' END
      routeadmin: [IV]
  infusiondrug:
    per: patient
    count: CASE WHEN _frail + normal() > 1 THEN 2 ELSE 0 END
    columns:
      infusionoffset: CAST(550 * (nth + uniform()) AS INTEGER)
      drugname: [Norepinephrine (mcg/min)]
      drugrate: 2 + 10 * uniform()
  intakeoutput:
    per: patient
    count: unitdischargeoffset // 240
    columns:
      intakeoutputoffset: 240 * (nth + 1)
      intakeoutputentryoffset: intakeoutputoffset + CAST(60 * uniform() AS INTEGER)
      cellpath: ["flowsheet|Flowsheet Cell Labels|I&O|Output (ml)|Urine"]
      celllabel: [Urine]
      cellvaluenumeric: ROUND(250 + 200 * uniform())
  tests:
    rows:
      - {labname: creatinine, labmeasurenamesystem: mg/dL, _level: 1, _slope: 0.12, _spread: 0.04, _rise: 0.7}
      - {labname: platelets x 1000, labmeasurenamesystem: K/mcL, _level: 190, _slope: -35, _spread: 15, _rise: 0}
      - {labname: total bilirubin, labmeasurenamesystem: mg/dL, _level: 1.1, _slope: 0.2, _spread: 0.08, _rise: 0}
      - {labname: paO2, labmeasurenamesystem: mm Hg, _level: 110, _slope: -10, _spread: 10, _rise: 0}
  panels:
    per: patient
    count: 1 + (unitdischargeoffset - 120) // 600
    cross: tests
    columns:
      labresultoffset: 30 + 600 * nth
  lab:
    per: panels
    columns:
      labresultrevisedoffset: labresultoffset + 20 + CAST(60 * uniform() AS INTEGER)
      labname: labname
      labmeasurenamesystem: labmeasurenamesystem
      labresult: >-
        ROUND(_level + _slope * _frail + _spread * normal()
        + CASE WHEN _injured AND labresultoffset > _onset THEN _rise ELSE 0 END, 2)
      labresulttext: labresult
  vitalperiodic:
    per: patient
    count: unitdischargeoffset // 180
    columns:
      observationoffset: 5 + 180 * nth
      heartrate: CAST(86 + 7 * _frail + 9 * normal() AS INTEGER)
      respiration: CAST(19 + 2 * _frail + 2 * normal() AS INTEGER)
      sao2: CAST(94 + 6 * uniform() AS INTEGER)
  vitalaperiodic:
    per: patient
    count: unitdischargeoffset // 240
    columns:
      observationoffset: 10 + 240 * nth
      noninvasivemean: CAST(80 - 5 * _frail + 7 * normal() AS INTEGER)
  nursecharting:
    per: patient
    count: 2 * (unitdischargeoffset // 600)
    columns:
      nursingchartoffset: 15 + 600 * (nth // 2)
      nursingchartentryoffset: nursingchartoffset + CAST(90 * uniform() AS INTEGER)
      nursingchartcelltypevallabel: CASE WHEN nth % 2 = 0 THEN 'Glasgow coma score' ELSE 'Temperature' END
      nursingchartcelltypevalname: CASE WHEN nth % 2 = 0 THEN 'GCS Total' ELSE 'Temperature (C)' END
      nursingchartvalue: >-
        CASE WHEN nth % 2 = 0 THEN GREATEST(3, LEAST(15, ROUND(14 - 1.5 * _frail + normal())))
        ELSE 37 + 0.5 * normal() END
  respiratorycharting:
    per: patient
    columns:
      respchartoffset: 20
      respchartentryoffset: 20 + CAST(30 * uniform() AS INTEGER)
      respchartvaluelabel: [FiO2]
      respchartvalue: ["21", "30", 40%]
