description: 45,152 twelve-lead ECGs with diagnoses, from hospitals in Shaoxing and Ningbo.

editions:
  - {name: 1.0.0, policy: open, marker: {file: ConditionNames_SNOMED-CT.csv, contains: "AFIB,Atrial Fibrillation,164889003"}}

modules:
  core: [., 1.0.0, ecg-arrhythmia/*, physionet.org/files/ecg-arrhythmia/*, a-large-scale-12-lead-*]

# A subject is one patient with one ECG. Its times count seconds from the start of the recording.
subjects: records
subject: record
origin: 2100-01-01 00:00:00

tables:
  records:
    tree: "WFDBRecords/*/*/JS{record}.hea"
    comments: {age: Age, sex: Sex, dx: Dx}
    numbers: [age]
    empty: {age: Unknown, dx: Unknown}
    derived:
      gender: CASE WHEN sex = 'Male' THEN 'M' WHEN sex = 'Female' THEN 'F' END
      # No header names its hospital. Shaoxing's 10,646 records were numbered first.
      hospital: CASE WHEN record <= 10646 THEN 'Shaoxing' ELSE 'Ningbo' END
      # Ningbo's records code fibrillation as flutter, so there neither is known.
      atrial_fibrillation: CASE WHEN record <= 10646 THEN CAST(dx ~ '\b164889003\b' AS INTEGER) END
      atrial_flutter: CASE WHEN record <= 10646 THEN CAST(dx ~ '\b164890007\b' AS INTEGER) END
    events:
      - {code: AGE, known: "0", value: age, needs: age, unit: years, description: Age}
      - {code: "GENDER//{gender}", known: "0", needs: gender, description: Sex}
      - {code: "HOSPITAL//{hospital}", known: "0", description: Hospital}
      - {code: FILE//ecg-12lead-500hz-mv, known: "0", file: {}}
      - {code: ECG_END, known: header_seconds, description: A resting ECG was recorded}
      # When the ECG was read is not recorded. A day after it is our choice, which keeps the reading after T.
      - {code: READING//snomed, known: "86400", text: dx, needs: dx, description: SNOMED CT codes of all findings}
      - code: READING//$column
        known: "86400"
        value: $column
        for_each:
          atrial_fibrillation: {description: Atrial fibrillation}
          atrial_flutter: {description: Atrial flutter}
