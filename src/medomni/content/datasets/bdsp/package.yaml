description: The Human Sleep Project of the Brain Data Science Platform, site I0006. Sleep studies and diagnoses.

# A copy does not state its version, so it is told by the date in the name of its list of studies.
editions:
  - {name: "3.0", policy: credentialed, marker: {file: "*/psg-metadata/I0006_*2025-07-09.csv", contains: BDSPPatientID}}
  - {name: undated, policy: credentialed}

subjects: nights
subject: bdsppatientid
visit: sessionid

ranges:
  - {codes: AGE, min: 0, max: 125}

# Each table's second place is where the publisher's server keeps it.
tables:
  nights:
    file: [_index/psg-metadata/I0006_*, PSG/psg-metadata/I0006_*]
    times: [startdatetime]
    numbers: [recordingduration, ageatvisit]
    optional: [studytype, studytypename]
    derived:
      ended: CASE WHEN recordingduration > 0 THEN startdatetime + recordingduration * INTERVAL '1 second' END
      sex: CASE LOWER(sexdsc) WHEN 'female' THEN 'F' WHEN 'male' THEN 'M' END
      kind: COALESCE(studytype, studytypename)
    events:
      - {code: "GENDER//{sex}", known: static, needs: sex, once: true, description: Sex}
      - {code: AGE, known: startdatetime, needs: ageatvisit, value: ageatvisit, unit: years, description: Age}
      # A study becomes a split night because of what its first hours show.
      - {code: "STUDY_TYPE//{kind}", known: ended, needs: kind, description: Kind of sleep study}

  demographics:
    expect: unlisted_subject  # It has patients with no sleep study too.
    file:
      - _index/ehr_labels/demographics/*
      - EHR/I0006-EHR/data_Structured/Parquet/Parquet/bdsp_i0006_demographics/*
    subject: bdsp_patient_id
    dates: [shifted_date_of_death]
    derived:
      race_group: >-
        CASE WHEN race ~* '^African American +or Black$' THEN 'Black'
        WHEN race ~* '^Caucasian or White$' THEN 'White'
        WHEN race ~* '^Asian$' THEN 'Asian'
        WHEN race ~* '^(American Indian or Alaskan Native|Multiple|Native Hawaiian or Other Pacific Islander)$'
        THEN 'Other' END
    events:
      - {code: "RACE//{race_group}", known: static, needs: race_group, once: true, description: Race as recorded}
      - {code: MEDS_DEATH, known: shifted_date_of_death, needs: shifted_date_of_death, once: true, description: Death}

  diagnosis:
    expect: [unlisted_subject, no_time]  # It has patients with no sleep study too.
    file:
      - _index/ehr_labels/diagnosis/*
      - EHR/I0006-EHR/data_Structured/Parquet/Parquet/bdsp_i0006_diagnosis/*
    subject: bdsp_patient_id
    dates: [shifted_dx_time_date]
    derived:
      icd10: UPPER(REPLACE(dx_code_icd_10, '.', ''))
      icd9: UPPER(REPLACE(dx_cd_icd9, '.', ''))
    events:
      - {code: "DIAGNOSIS//ICD//10//{icd10}", known: shifted_dx_time_date, needs: icd10}
      - {code: "DIAGNOSIS//ICD//9//{icd9}", known: shifted_dx_time_date, needs: icd9}

  # Only a night whose signals are on disk has a start and an end, so only such a night can be an anchor.
  recordings:
    tree:
      - PSG/bids/I0006/{bidsfolder}/ses-{sessionid}/eeg/*.h5
      - PSG/bids/I0006/sourcedata/{bidsfolder}/ses-{sessionid}/*.h5
    lookups: [&night {table: nights, on: [bidsfolder, sessionid], columns: [startdatetime, ended]}]
    events:
      - {code: RECORDING_START, known: startdatetime, description: Sleep study began}
      - {code: RECORDING_END, known: ended, description: Sleep study ended}
      - &signal {code: FILE//eeg-sleep-6ch-200hz-uv, known: startdatetime, file: {}}
      - {<<: *signal, code: FILE//eog-2ch-200hz-uv}
      - {<<: *signal, code: FILE//emg-chin-200hz-uv}
      - {<<: *signal, code: FILE//emg-limb-200hz-uv}
      - {<<: *signal, code: FILE//ecg-1lead-200hz-uv}
      - {<<: *signal, code: FILE//psg-cardiorespiratory-4ch-200hz-mixed}
      - {<<: *signal, code: FILE//ppg-waveform-uncal}
      - {<<: *signal, code: FILE//resp-effort-rip-2ch-50hz}
      - {<<: *signal, code: FILE//snore-acoustic}
      - {<<: *signal, code: FILE//spo2-series-10hz-pct}
      - {<<: *signal, code: FILE//pulse-rate-10hz-bpm}
      - {<<: *signal, code: FILE//body-position-code-10hz}
      - {<<: *signal, code: FILE//capnography-mmhg}
      # Without cflow, the CPAP machine's flow: it is flat on a diagnostic night, and otherwise shows treatment.
      - code: FILE//resp-flow
        known: startdatetime
        file:
          channels: {nasal-pressure: nasal-pressure, ptaf: nasal-pressure, thermistor: thermistor, airflow: thermistor}

  # The scorer's two files are the answers. They are never staged, and their counts are known when the night ends.
  stages:
    tree:
      - PSG/bids/I0006/{bidsfolder}/ses-{sessionid}/eeg/*_scores.csv
      - PSG/bids/I0006/primary/{bidsfolder}/ses-{sessionid}/psg/*_task-psg_sleepstage.csv
    tally:
      column: sleep_stage
      classes: {wake: W, light: [N1, N2], deep: N3, rem: R, unscored: ""}
    lookups: [*night]
    derived: {asleep: light + deep + rem}  # In epochs of 30 seconds.
    events:
      - code: SLEEP//efficiency
        known: ended
        where: asleep > 0
        value: asleep / (asleep + wake)
        description: Share of scored epochs that are sleep
      - {code: SLEEP//rem_fraction, known: ended, where: asleep > 0, value: rem / asleep, description: Share of sleep in REM}
      - {code: SLEEP//n3_fraction, known: ended, where: asleep > 0, value: deep / asleep, description: Share of sleep in N3}

  annotations:
    tree:
      - PSG/bids/I0006/{bidsfolder}/ses-{sessionid}/eeg/*_events.csv
      - PSG/bids/I0006/primary/{bidsfolder}/ses-{sessionid}/psg/*_task-psg_eventannotations.csv
    tally:
      column: event
      classes:
        respiratory: (Apnea|Hypopnea)( (Obstructive|Central|Mixed))?
        # The arousal that ends an apnoea is an arousal. As a respiratory event it would count that apnoea twice.
        arousal: ((RERA|Resp|Spontaneous|LM|Desaturation|Snore|Desat-Auton|Spontaneous-Auton|Apnea|Hypopnea) ?)?Arousal
        limb: LM
        ignored:
          - ""
          - -?[0-9.]+
          - PLM|Resp Related LM|RERA Event|Desaturation
          - (Stage[ -]*)?(W|Wake|N1|N2|N3|R|REM)
          - (Position[ -]*)?(Supine|Prone|Left|Right|Upright)
          - (Bio ?)?Cal(ibration)?s?|Lights (On|Off|Out)
          # Breathing that is not scored as an apnoea or a hypopnoea.
          - Inspiration|Flow Limitation|RMI|Sigh|Paradoxical|No Effort|(Apneic|Hyperpneic)-Phase|(De)?Cresc
          - Snore|Single Snoring|Snoring - (Loud|Moderate|Soft)|(Nasal|Oral|Normal) Breathing
          # The heart, sounds and movements.
          - Arrhythmia|Asystole|Atrial Fibrillation|Bradycardia|((Narrow|Wide)Complex)?Tachycardia
          - Bruxism Tonic|Rhythmic Movement Disorder|Moving|Talking|Sound|Unknown Position
          # Treatment.
          - ASV|BiLevel|CPAP|Oxygen|((Optimal )?Pressure|Room Air) (Start|Stop)
          # What the patient is asked to do before the night, to try the sensors.
          - Baseline|Blink|(EEG )?Eyes (Closed|Open)|Look (Down|Left|Right|Up)|(Left|Right) Toes Down
          - Grind Teeth|(Deep|Hold) Breath|Hyperventilation Start
          # The equipment and the technician.
          - Analysis (Start|Stop)|Recording (Interrupted|Resumed)|Device (Connected|Disconnected)|Display Change
          - Calibration Test Signal (On|Off)|Impedance Test Start|Test (Error|Failed|Passed|Reference)
          - Artifact|Signal Quality Low|Button|Event|Note|Video (Clip|Edit Mark In)
    lookups: [*night, {table: stages, on: sessionid, columns: asleep}]
    derived:
      # A file with no rows is a night that nobody scored, and not a night without events.
      scored_sleep: CASE WHEN asleep > 0 AND respiratory + arousal + limb + ignored > 0 THEN asleep END
    events:
      - &index
        code: SLEEP//ahi
        known: ended
        needs: scored_sleep
        value: respiratory * 120 / scored_sleep
        unit: /h
        description: Apnoeas and hypopnoeas in an hour of sleep
      - {<<: *index, code: SLEEP//arousal_index, value: arousal * 120 / scored_sleep, description: Arousals in an hour of sleep}
      - {<<: *index, code: SLEEP//limb_index, value: limb * 120 / scored_sleep, description: Limb movements in an hour of sleep}
