code: medomni.perception.encoders.signals.bursts:eye_movements
window: true
families:
  eog-2ch-200hz-uv:
modality: eog
summary: >-
  Counts rapid eye movements, which move the two EOG channels apart, and the share of time that has them.
authors: MedOmni contributors
intended_use: Summing up eye activity through a night. For research, not for care.
limits:
  - Waking eye movements count too, so this is no measure of REM sleep.
  - It needs both channels. Slow noise gives a count near zero, as still eyes do.
outputs:
  kind: labels
  labels:
    rapid_eye_movement_index: Brisk, opposed deflections, an hour.
    eye_active_time: Share of 30 s epochs with two or more.
    analysed_time: Readable time, of which all rates and shares are.
reliability:
  status: unmeasured
license: Apache-2.0
