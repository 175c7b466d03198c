code: medomni.perception.encoders.signals.trends:pulse_trend
window: true
families:
  pulse-rate-10hz-bpm:
modality: pulse
summary: Gives the level and spread of an oximeter's pulse rate, time fast and slow, and how often it surges.
authors: MedOmni contributors
intended_use: Summing up the pulse through a night; surges go with arousals. For research, not for care.
limits:
  - Rates are by hour of recording, waking included.
  - The oximeter's averaging hides single beats, and an irregular rhythm inflates the surges.
outputs:
  kind: labels
  labels:
    pulse_rate: Median rate.
    pulse_rate_p5: Its 5th percentile.
    pulse_rate_p95: Its 95th percentile.
    time_over_100: Share of time over 100 a minute.
    time_under_50: Share of time under 50 a minute.
    pulse_rise_index: Rises of 6 a minute that subside, an hour.
    analysed_time: Readable time, of which all rates and shares are.
reliability:
  status: unmeasured
license: Apache-2.0
