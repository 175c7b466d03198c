code: medomni.perception.encoders.signals.ecg:rhythm
window: true
families:
  ecg-monitor-3to5lead-250hz-continuous:
  ecg-1lead-200hz-uv:
modality: ecg
summary: >-
  Finds the heartbeats of a continuous ECG, and gives heart rate, variability, premature beats, pauses and
  time in an irregular rhythm, atrial fibrillation or flutter.
authors: MedOmni contributors
intended_use: Summing up the rhythm of 5 s to days of ECG. For research, not for care.
limits:
  - >-
    Stretches without distinct, repeating QRS complexes are left out as noise. That includes asystole,
    ventricular fibrillation and some ventricular tachycardia.
  - >-
    Frequent atrial beats, noise and flutter can pass for fibrillation. Most flutter that is not a plain
    sawtooth in lead II is missed.
  - >-
    Artefacts can pass for premature beats, and a broad beat that falls on the T wave can be missed. A pause
    during which the baseline swings is left out as lost signal.
outputs:
  kind: [labels, events]
  labels:
    beats: Beats found.
    heart_rate: Median rate over eight beats.
    heart_rate_p5: Its 5th percentile.
    heart_rate_p95: Its 95th percentile.
    sdnn: Standard deviation of the normal intervals.
    rmssd: Root mean square of their successive differences.
    premature_beats: Share of beats that come over 20% early, or a little early and in another shape.
    longest_rr: Longest interval.
    irregular_time: Share of time that is irregular without a pattern, between beats of the usual shape.
    fibrillation_time: Share of time that is at least a little irregular and has no steady P wave.
    flutter_time: Share of time with regular waves, at 200 to 360 a minute, between the complexes.
    analysed_time: Readable time, of which all rates and shares are.
    irregular: 30 s or more of irregular rhythm.
    fibrillation: 30 s or more like atrial fibrillation.
    flutter: 30 s or more like atrial flutter.
    pause: 2.5 s or more without a beat, in a lead that is not lost, and with none in another lead.
    premature_beat: A premature beat.
    beat: A QRS complex.
options:
  all_events:
    type: boolean
    default: false
    description: List each beat and episode, not only the five longest episodes.
reliability:
  status: measured
  evidence: >-
    MIT-BIH Arrhythmia records 100, 105 and 119, 6,832 marked beats, matched within 150 ms. With both leads,
    sensitivity 0.9981 (by record 1.0000, 0.9949 and 1.0000); with one, sensitivity 0.9978 (by record 1.0000,
    0.9942 and 1.0000). Either way, positive predictivity 0.9943 (by record 1.0000, 0.9850 and 1.0000).
    Premature beats found, with both leads: 29 of 34 with 0 false in record 100; 40 of 41 with 64 false in
    record 105, which is noisy; 444 of 444 with 0 false in record 119. In 400 ten-second ECGs of Chapman it
    found, for half of the time or more, fibrillation in 78 of 78, and in 12 others (10 of them flutter); and
    flutter in 6 of 22, and in 0 others. The rules were set on folds 1 to 9 of PTB-XL, with records 100 and
    119 in view. Chapman and the marks of record 105 were held out. Fibrillation, flutter and pauses were not
    measured on long recordings.
license: Apache-2.0
