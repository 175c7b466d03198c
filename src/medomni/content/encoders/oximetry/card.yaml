code: medomni.perception.encoders.signals.trends:oximetry
window: true
families:
  spo2-series-10hz-pct:
modality: spo2
summary: >-
  Gives mean and lowest oxygen saturation, time under 90%, and the desaturation indices at 3 and 4 points.
authors: MedOmni contributors
intended_use: Summing up oxygenation, and screening for sleep apnoea. For research, not for care.
limits:
  - Rates are by hour of recording, waking included.
  - >-
    Values under 50% and jumps of over 4 points a second are left out as probe faults, and a value that never
    changes is taken for a stuck probe.
  - The oximeter's averaging time changes the indices.
outputs:
  kind: [labels, events]
  labels:
    spo2_mean: Mean saturation.
    spo2_lowest: Lowest one-second value.
    time_under_90: Share of time under 90%.
    minutes_under_90: The same in minutes.
    odi_3: Falls of 3 points within two minutes that recover, an hour.
    odi_4: The same for 4 points.
    analysed_time: Readable time, of which all rates and shares are.
    desaturation: A fall of 3 points, from its start to its lowest value.
options:
  all_events:
    type: boolean
    default: false
    description: List each episode, not only the five longest.
reliability:
  status: unmeasured
license: Apache-2.0
