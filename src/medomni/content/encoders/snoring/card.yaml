code: medomni.perception.encoders.signals.bursts:snoring
window: true
families:
  snore-acoustic:
modality: snore
summary: >-
  Counts snores, as bursts of sound or vibration that recur at the pace of breathing, and the share of time
  spent snoring.
authors: MedOmni contributors
intended_use: Summing up snoring through a night. For research, not for care.
limits:
  - The sensor is uncalibrated, so there is no loudness, and loud breathing or a bed partner can count.
  - Rates are by hour of recording, waking included.
  - >-
    A channel that never changes in strength is taken for a detached sensor, so a wholly quiet night gives no
    value.
outputs:
  kind: [labels, events]
  labels:
    snore_index: Bursts of three times the background in a series of three or more, an hour.
    snoring_time: Share of time within such series.
    analysed_time: Readable time, of which all rates and shares are.
    snoring: One such series.
options:
  all_events:
    type: boolean
    default: false
    description: List each episode, not only the five longest.
reliability:
  status: unmeasured
license: Apache-2.0
