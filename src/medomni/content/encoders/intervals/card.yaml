code: medomni.perception.encoders.signals.ecg:intervals
window: true
families:
  ecg-12lead-500hz-mv:
modality: ecg
summary: >-
  Measures the typical beat of a resting 12-lead ECG: rate, PR, QRS, QT, axis, voltage and the ST level of
  each lead.
authors: MedOmni contributors
intended_use: The measurements that a cardiograph prints, without its diagnoses. For research, not for care.
limits:
  - >-
    Only the commonest beat shape is measured. Pacing is not recognised, and a flutter wave can pass for a P
    wave.
  - QT is too short where the T wave runs into the next P wave, and PR is wrong beyond 360 ms.
  - Axis, voltage and ST level were not measured against a reference.
outputs:
  kind: labels
  labels:
    heart_rate: Median rate over eight beats.
    rr_variation: Coefficient of variation of the beat intervals.
    pr: P onset to QRS onset; absent without a consistent P wave, and in flutter.
    qrs: QRS duration.
    qt: QRS onset to T end.
    qtc: QT by Fridericia's correction.
    qrs_axis: Frontal axis by net QRS area.
    sokolow_lyon: S in V1 plus the taller R of V5 and V6.
    st_level: Level 60 ms after the QRS against the PR segment, by lead.
reliability:
  status: measured
  evidence: >-
    LUDB records 1 to 15, against the median over the leads of the cardiologists' marks. Median error of PR,
    QRS and QT: all 15 records, 15.5, 8.0 and 4.5 ms (best constant 29.5, 14.0 and 24.0); odd records, 10.5,
    3.0 and 4.8 ms (best constant 26.8, 9.2 and 29.5); even records, 19.2, 8.0 and 4.5 ms (best constant 19.5,
    12.0 and 13.5). The method was developed on the odd records; the even ones were held out. Of the 44 marked
    intervals it gave no value for 1, which counts as the largest error. PR reads long on every record.
    Of 400 ECGs of Chapman, which were held out, it gave a PR for 0 of 78 in fibrillation, 4 of 22 in flutter
    and 278 of 300 others. The thresholds for that were set on folds 1 to 9 of PTB-XL.
license: Apache-2.0
