description: PTB-XL, 21,799 twelve-lead ECGs with diagnoses, from Germany.

editions:
  - {name: "1.0", policy: open, marker: {file: ptbxl_database.csv, contains: "strat_fold,filename_lr,filename_hr"}}

modules:
  core: [., 1.0.?, ptb-xl/1.0.?, physionet.org/files/ptb-xl/*, ptb-xl-a-large-*]

# A subject is one ECG. Its times count seconds from the start of its recording.
subjects: ecgs
subject: ecg_id
person: patient_id
origin: 2100-01-01 00:00:00

tables:
  # `report`, `heart_axis` and `infarction_stadium*` state the diagnoses in other words, and are not loaded.
  ecgs:
    file: ptbxl_database
    numbers: [age, sex, height, weight]
    derived:
      gender: CASE WHEN sex = 0 THEN 'M' WHEN sex = 1 THEN 'F' END
      # The superclasses of scp_statements.csv. A statement counts whatever its likelihood, as in the benchmark.
      normal: CAST(scp_codes ~ '[{ ,].NORM.:' AS INTEGER)
      myocardial_infarction: >-
        CAST(scp_codes ~ '[{ ,].(IMI|ASMI|ILMI|AMI|ALMI|LMI|IPLMI|IPMI|PMI|INJAS|INJAL|INJIN|INJLA|INJIL).:' AS INTEGER)
      st_t_change: >-
        CAST(scp_codes ~ '[{ ,].(NDT|NST_|DIG|LNGQT|ISC_|ISCAL|ISCIN|ISCIL|ISCAS|ISCLA|ISCAN|ANEUR|EL).:' AS INTEGER)
      conduction_disturbance: >-
        CAST(scp_codes ~ '[{ ,].(LAFB|LPFB|IRBBB|CRBBB|ILBBB|CLBBB|IVCD|WPW|1AVB|2AVB|3AVB).:' AS INTEGER)
      hypertrophy: CAST(scp_codes ~ '[{ ,].(LVH|RVH|LAO/LAE|RAO/RAE|SEHYP).:' AS INTEGER)
      atrial_fibrillation: CAST(scp_codes ~ '[{ ,].AFIB.:' AS INTEGER)
    events:
      - code: AGE
        known: "0"
        value: CASE WHEN age > 89 THEN 90 ELSE age END  # Later versions write such ages as 300.
        needs: age
        unit: years
        description: Age
      - {code: "GENDER//{gender}", known: "0", needs: gender, description: Sex}
      - code: BODY//$column
        known: "0"
        value: $column
        for_each:
          height: {description: Height, unit: cm}
          weight: {description: Weight, unit: kg}
      - {code: "FOLD//{strat_fold}", known: "0", needs: strat_fold, description: "The publisher's fold {strat_fold}"}
      - {code: ECG_END, known: "10", description: A resting ECG was recorded}
      # When the ECG was read is not recorded. A day after it is our choice, which keeps the reading after T.
      - code: READING//$column
        known: "86400"
        # With no diagnostic statement, as in many paced ECGs, the superclasses are unknown and not absent.
        where: normal + myocardial_infarction + st_t_change + conduction_disturbance + hypertrophy > 0
        value: $column
        for_each:
          normal: {description: Normal ECG (NORM)}
          myocardial_infarction: {description: Myocardial infarction (MI)}
          st_t_change: {description: ST/T change (STTC)}
          conduction_disturbance: {description: Conduction disturbance (CD)}
          hypertrophy: {description: Hypertrophy (HYP)}
      - code: READING//atrial_fibrillation
        known: "86400"
        value: atrial_fibrillation
        needs: atrial_fibrillation
        description: Atrial fibrillation (AFIB)

  # Where a copy has both rates, the first rule's file is the one that is kept.
  recordings:
    tree: "records{rate}/*/{ecg_id}_*.hea"
    events:
      - &ecg {code: FILE//ecg-12lead-500hz-mv, known: "0", where: rate = '500', once: true, file: {}}
      - {<<: *ecg, where: rate = '100'}
