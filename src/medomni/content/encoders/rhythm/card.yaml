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
    Only beat detection was measured. Irregular time is no diagnosis of atrial fibrillation, misses flutter,
    and counts some noise and frequent ectopy.
  - >-
    Beats are not classified. Artefacts can pass for premature beats, and missed beats for pauses. A broad
    beat that falls on the T wave can be missed.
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
    MIT-BIH Arrhythmia records 100, 105 and 119, 6,832 marked beats, matched within 150 ms: sensitivity 0.9978
    (by record 1.0000, 0.9942 and 1.0000), positive predictivity 0.9943 (by record 1.0000, 0.9850 and 1.0000).
    No detection threshold was fitted to these marks. The rules against ectopy in irregular time and against
    tall T waves were written with record 119 in view.
license: Apache-2.0
