description: The eICU Collaborative Research Database, stays in intensive care at 208 hospitals in the United States.

editions:
  # The demo is known by its 2,520 stays, so no credentialed copy can pass for it.
  - {name: demo-2.0.1, policy: open, subjects_sha256: de3f68a6d45d3df855099a51b2b314212cf4a947592cdb7d47af1d0be7a39467}
  - {name: "2.0", policy: credentialed, marker: {file: LICENSE.txt, contains: PhysioNet Credentialed Health Data License}}

modules:
  core:
    - .
    - "2.0*"
    - eicu-collaborative-research-database-*
    - eicu-crd*/2.0*
    - physionet.org/files/eicu-crd*/*

# A subject is one stay in a unit. Its times are minutes from the admission to that unit.
subjects: patient
subject: patientunitstayid
person: uniquepid
origin: 2100-01-01 00:00:00
time_unit: minutes

delays:
  culture: 72h  # From a specimen until its row exists, for which eICU has no time.

dictionaries:
  hospital: {file: hospital, key: {hospitalid: hospitalid}}

tables:
  patient:
    file: patient
    numbers: [hospitaladmitoffset, hospitaldischargeoffset, unitdischargeoffset, admissionheight, admissionweight]
    derived:
      sex: CASE WHEN gender = 'Female' THEN 'F' WHEN gender = 'Male' THEN 'M' END
      years: CASE WHEN age = '> 89' THEN '90' ELSE age END
      # The two statuses can be empty or disagree. A death in either stands.
      left_unit: COALESCE(unitdischargestatus, CASE WHEN hospitaldischargestatus = 'Alive' THEN 'Alive' END)
      left_hospital: CASE WHEN unitdischargestatus = 'Expired' THEN 'Expired' ELSE hospitaldischargestatus END
      # The hospital's record can close before the unit's.
      discharged: GREATEST(hospitaldischargeoffset, unitdischargeoffset)
      died: >-
        CASE WHEN unitdischargestatus = 'Expired' THEN unitdischargeoffset
        ELSE GREATEST(hospitaldischargeoffset, unitdischargeoffset + 1) END
    events:
      - {code: "ICU_ADMISSION//{unittype}", known: "0", description: "Admitted to intensive care: {unittype}"}
      - {code: "SITE//{hospitalid}", known: "0", dictionary: hospital, description: "{region}"}
      - {code: "STAY_TYPE//{unitstaytype}", known: "0", needs: unitstaytype, description: "Kind of stay: {unitstaytype}"}
      - {code: "ADMITTED_FROM//{unitadmitsource}", known: "0", needs: unitadmitsource, description: "Came from: {unitadmitsource}"}
      - {code: "GENDER//{sex}", known: "0", needs: sex, description: Sex}
      - {code: "ETHNICITY//{ethnicity}", known: "0", needs: ethnicity, description: "Ethnicity: {ethnicity}"}
      - {code: AGE, known: "0", value: years, needs: years, description: Age in years (90 is 90 or more)}
      - {code: HEIGHT, known: "0", value: admissionheight, needs: admissionheight, unit: cm, description: Height at admission}
      - {code: WEIGHT, known: "0", value: admissionweight, needs: admissionweight, unit: kg, description: Weight at admission}
      - {code: HOSPITAL_ADMISSION, known: "0", occurred: hospitaladmitoffset, description: Admitted to hospital}
      - {code: "ICU_DISCHARGE//{left_unit}", known: unitdischargeoffset, description: "Left the unit: {left_unit}"}
      - {code: "HOSPITAL_DISCHARGE//{left_hospital}", known: discharged, where: "left_hospital IS NULL OR left_hospital = 'Alive'"}
      - {code: HOSPITAL_DISCHARGE//Expired, known: [discharged, died], where: left_hospital = 'Expired', description: Died in hospital}
      - {code: MEDS_DEATH, known: died, where: left_hospital = 'Expired', description: Death}

  # APACHE reads the first day. Its rows also hold the outcomes, which are not loaded.
  apachepatientresult:
    file: apachePatientResult
    numbers: [apachescore, predictedicumortality, predictedhospitalmortality]
    events:
      - code: APACHE//{apacheversion}//$column
        known: "1440"
        value: $column
        no_answer: -1
        for_each:
          apachescore: {description: APACHE score of the first day}
          predictedicumortality: {description: APACHE's risk of death in the unit}
          predictedhospitalmortality: {description: APACHE's risk of death in hospital}

  admissiondx:
    file: admissionDx
    numbers: [admitdxenteredoffset]
    derived:
      answer: REPLACE(admitdxpath, 'admission diagnosis|', '')
    events:
      - {code: "ADMISSION_DIAGNOSIS//{answer}", known: admitdxenteredoffset}

  pasthistory:
    file: pastHistory
    numbers: [pasthistoryoffset, pasthistoryenteredoffset]
    derived:
      history: REPLACE(pasthistorypath, 'notes/Progress Notes/Past History/', '')
    events:
      - {code: "HISTORY//{history}", known: pasthistoryenteredoffset, occurred: pasthistoryoffset}

  admissiondrug:
    file: admissionDrug
    numbers: [drugoffset, drugenteredoffset]
    events:
      - {code: "HOME_DRUG//{drugname}", known: drugenteredoffset, occurred: drugoffset, needs: drugname}

  allergy:
    file: allergy
    numbers: [allergyoffset, allergyenteredoffset]
    events:
      - {code: "ALLERGY//{allergyname}", known: allergyenteredoffset, occurred: allergyoffset, needs: allergyname}

  # In these three, `activeupondischarge` is written at discharge, and is not loaded.
  diagnosis:
    file: diagnosis
    numbers: [diagnosisoffset]
    events:
      - {code: "DIAGNOSIS//{diagnosisstring}", known: diagnosisoffset}

  treatment:
    file: treatment
    numbers: [treatmentoffset]
    events:
      - {code: "TREATMENT//{treatmentstring}", known: treatmentoffset}

  careplangeneral:
    file: carePlanGeneral
    numbers: [cplitemoffset]
    events:
      - {code: "CARE_PLAN//{cplgroup}//{cplitemvalue}", known: cplitemoffset, needs: cplitemvalue}

  # Orders. When one was cancelled is not recorded, so to leave those out would tell the future.
  medication:
    file: medication
    numbers: [drugorderoffset, drugstartoffset]
    derived:
      drug: COALESCE(drugname, 'HICL ' || drughiclseqno)
    events:
      - {code: "MEDICATION//{drug}", known: drugorderoffset, occurred: drugstartoffset, text: routeadmin, needs: drug}

  # A drug's name ends with the unit of its rate.
  infusiondrug:
    file: infusionDrug
    numbers: [infusionoffset, drugrate, patientweight]
    expect: unreadable_value  # Staff typed words such as OFF and ERROR for rates.
    lookups: [{table: patient, columns: admissionweight}]
    derived:
      per_kg: >-
        CASE WHEN drugname LIKE '%(mcg/kg/min)' THEN drugrate
        WHEN drugname LIKE '%(mcg/min)' AND patientweight >= 20 THEN drugrate / patientweight
        WHEN drugname LIKE '%(mcg/min)' AND admissionweight >= 20 THEN drugrate / admissionweight END
    events:
      - {code: "INFUSION//{drugname}", known: infusionoffset, value: drugrate, needs: drugrate}
      - {code: "INFUSION_PER_KG//{drugname}", known: infusionoffset, value: per_kg, needs: per_kg, unit: ug/kg/min}

  intakeoutput:
    file: intakeOutput
    numbers: [intakeoutputoffset, intakeoutputentryoffset, cellvaluenumeric]
    derived:
      flow: SPLIT_PART(cellpath, '|', 4)
    events:
      - code: "FLUIDS//{flow}//{celllabel}"
        known: intakeoutputentryoffset
        occurred: intakeoutputoffset
        value: cellvaluenumeric

  # The result is the one that stood after the last revision.
  lab:
    file: lab
    numbers: [labresultoffset, labresultrevisedoffset]
    derived:
      result: CASE WHEN labresulttext ~ '^[<>]' THEN labresulttext ELSE COALESCE(labresult, labresulttext) END
    events:
      - code: "LAB//{labname}"
        known: labresultrevisedoffset
        occurred: labresultoffset
        value: result
        needs: result
        unit: "{labmeasurenamesystem}"

  microlab:
    file: microLab
    numbers: [culturetakenoffset]
    events:
      - {code: "CULTURE//{culturesite}", known: culturetakenoffset, delay: culture, text: organism}

  vitalperiodic:
    file: vitalPeriodic
    numbers: [observationoffset, temperature, sao2, heartrate, respiration, cvp, etco2, systemicsystolic, systemicdiastolic, systemicmean, icp]
    events:
      - code: MONITOR//$column
        known: observationoffset
        value: $column
        for_each:
          temperature: {description: Temperature by probe, unit: Cel}
          sao2: {description: Oxygen saturation by pulse oximetry, unit: "%"}
          heartrate: {description: Heart rate, unit: bpm}
          respiration: {description: Breathing rate, unit: breaths/min}
          cvp: {description: Central venous pressure, unit: mmHg}
          etco2: {description: End-tidal carbon dioxide, unit: mmHg}
          systemicsystolic: {description: "Systolic arterial pressure, invasive", unit: mmHg}
          systemicdiastolic: {description: "Diastolic arterial pressure, invasive", unit: mmHg}
          systemicmean: {description: "Mean arterial pressure, invasive", unit: mmHg}
          icp: {description: Intracranial pressure, unit: mmHg}

  vitalaperiodic:
    file: vitalAperiodic
    numbers: [observationoffset, noninvasivesystolic, noninvasivediastolic, noninvasivemean, paop, cardiacoutput, svr, svri, pvr, pvri]
    events:
      - code: MONITOR//$column
        known: observationoffset
        value: $column
        for_each:
          noninvasivesystolic: {description: "Systolic arterial pressure, by cuff", unit: mmHg}
          noninvasivediastolic: {description: "Diastolic arterial pressure, by cuff", unit: mmHg}
          noninvasivemean: {description: "Mean arterial pressure, by cuff", unit: mmHg}
          paop: {description: Pulmonary artery occlusion pressure, unit: mmHg}
          cardiacoutput: {description: Cardiac output, unit: L/min}
          svr: {description: Systemic vascular resistance}
          svri: {description: Systemic vascular resistance index}
          pvr: {description: Pulmonary vascular resistance}
          pvri: {description: Pulmonary vascular resistance index}

  nursecharting:
    file: nurseCharting
    numbers: [nursingchartoffset, nursingchartentryoffset]
    events:
      - code: "CHART//{nursingchartcelltypevallabel}//{nursingchartcelltypevalname}"
        known: nursingchartentryoffset
        occurred: nursingchartoffset
        value: nursingchartvalue
        needs: nursingchartvalue

  nurseassessment:
    file: nurseAssessment
    numbers: [nurseassessoffset, nurseassessentryoffset]
    events:
      - code: "ASSESSMENT//{celllabel}//{cellattribute}"
        known: nurseassessentryoffset
        occurred: nurseassessoffset
        value: cellattributevalue
        needs: cellattributevalue

  nursecare:
    file: nurseCare
    numbers: [nursecareoffset, nursecareentryoffset]
    events:
      - {code: "CARE//{cellattribute}", known: nursecareentryoffset, occurred: nursecareoffset, text: cellattributevalue}

  respiratorycharting:
    file: respiratoryCharting
    numbers: [respchartoffset, respchartentryoffset]
    derived:
      setting: RTRIM(respchartvalue, '%')
    events:
      - {code: "RESPIRATORY//{respchartvaluelabel}", known: respchartentryoffset, occurred: respchartoffset, value: setting, needs: setting}

  # Only its times are read: an examination is part of a note, and is known when that is entered.
  note:
    file: note
    numbers: [noteoffset, noteenteredoffset]
    derived: {physicalexamoffset: noteoffset}

  physicalexam:
    file: physicalExam
    numbers: [physicalexamoffset]
    expect: no_time  # An examination whose note is not in the copy.
    lookups: [{table: note, on: physicalexamoffset, columns: noteenteredoffset, latest: noteenteredoffset}]
    derived:
      finding: REPLACE(physicalexampath, 'notes/Progress Notes/Physical Exam/Physical Exam/', '')
    events:
      - {code: "EXAM//{finding}", known: noteenteredoffset, occurred: physicalexamoffset, value: physicalexamtext}
