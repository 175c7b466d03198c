code: medomni.perception.encoders.signals.daily:wearable
window: true
families:
  wearable-hr-1min-bpm:
  wearable-resprate-1min-brpm:
  wearable-spo2-1min-pct:
modality: wearable
summary: >-
  Gives the level, spread and daily swing of a wearable's heart rate, breathing rate or oxygen saturation,
  with resting heart rate and wear time.
authors: MedOmni contributors
intended_use: Summing up days of readings from a watch. For research, not for care.
limits:
  - >-
    Shares are of readings, which a watch takes more often at some times than at others. Wrist saturation is
    imprecise.
  - Files carry no local clock time, so day and night are not told apart.
outputs:
  kind: labels
  labels:
    heart_rate: Median heart rate.
    heart_rate_p5: Its 5th percentile.
    heart_rate_p95: Its 95th percentile.
    breathing_rate: Median breathing rate.
    breathing_rate_p5: Its 5th percentile.
    breathing_rate_p95: Its 95th percentile.
    spo2: Median saturation.
    spo2_p5: Its 5th percentile.
    spo2_p95: Its 95th percentile.
    resting_heart_rate: Median of each day's lowest half hour, over days worn for 16 hours.
    daily_amplitude: Half the swing of the best 24-hour cosine.
    time_over_100: Share of heart rates over 100 a minute.
    time_under_90: Share of saturations under 90%.
    days: Time from the first reading to the last.
    coverage: Share of that time with readings.
reliability:
  status: unmeasured
license: Apache-2.0
