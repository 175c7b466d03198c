code: medomni.perception.encoders.signals.bursts:muscle_tone
window: true
families:
  emg-chin-200hz-uv:
modality: emg
summary: Gives the level and spread of chin muscle tone, and how often it bursts.
authors: MedOmni contributors
intended_use: Summing up chin activity through a night. For research, not for care.
limits:
  - Without sleep stages it cannot show REM sleep without atonia.
  - Levels depend on the electrodes and include mains hum; heartbeat artefact can count as bursts.
  - >-
    A channel that never changes in strength is taken for a detached sensor, so a wholly quiet night gives no
    value.
outputs:
  kind: labels
  labels:
    tone: Median of the 30 s epochs' amplitude above 10 Hz.
    tone_p5: Its 5th percentile.
    tone_p95: Its 95th percentile.
    burst_index: Bursts of four times the resting level, an hour.
    analysed_time: Readable time, of which all rates and shares are.
reliability:
  status: unmeasured
license: Apache-2.0
