code: medomni.perception.encoders.signals.respiration:cardiorespiratory
window: true
families:
  psg-cardiorespiratory-4ch-200hz-mixed:
modality: psg
summary: >-
  Gives heart rate and variability, pulse rate, breathing rate, apnoea-like events and paradoxical breathing
  from a sleep study's ECG, pleth and belts.
authors: MedOmni contributors
intended_use: >-
  One summary of a night's heart and breathing, by the methods of rhythm, pulse and breathing. For research,
  not for care.
limits:
  - It does not stage sleep.
  - >-
    The indices are by hour of recording, not of sleep, and take no account of desaturation or arousal, so
    they are no AHI.
  - Belts keep moving in an obstructive apnoea, and a belt connected in reverse looks paradoxical.
outputs:
  kind: [labels, events]
  labels:
    heart_rate: Median rate over eight beats, from the ECG.
    heart_rate_p5: Its 5th percentile.
    heart_rate_p95: Its 95th percentile.
    sdnn: Standard deviation of the normal intervals.
    rmssd: Root mean square of their successive differences.
    pulse_rate: Median rate over eight beats, from the pleth.
    pulse_rate_p5: Its 5th percentile.
    pulse_rate_p95: Its 95th percentile.
    breathing_rate: Median rate over eight breaths.
    breathing_rate_p5: Its 5th percentile.
    breathing_rate_p95: Its 95th percentile.
    apnoea_like_index: Falls of 90% in the wave's swing for 10 to 120 s, an hour.
    reduced_breathing_index: The same for falls of 50%, which include the former.
    paradoxical_time: Share of time in which the two belts move against each other.
    analysed_time: Readable time, of which all rates and shares are.
    apnoea_like: A fall of 90%.
    breath: The crest of a breath.
options:
  all_events:
    type: boolean
    default: false
    description: List each breath and episode, not only the five longest episodes.
reliability:
  status: measured
  evidence: >-
    BIDMC records 01 to 04, which are of intensive care and not of sleep, against the means of the monitor:
    heart_rate differs by at most 1.1 a minute, and pulse_rate differs by at most 0.5 a minute. Nothing from
    the belts was measured.
license: Apache-2.0
