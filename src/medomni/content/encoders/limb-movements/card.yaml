code: medomni.perception.encoders.signals.bursts:limb_movements
window: true
families:
  emg-limb-200hz-uv:
modality: emg
summary: Counts limb movements in the EMG, and the periodic leg movements among them.
authors: MedOmni contributors
intended_use: Screening for periodic limb movements. For research, not for care.
limits:
  - Rates are by hour of recording, waking included. Movements that end a breathing event are not excluded.
  - >-
    A channel that never changes in strength is taken for a detached sensor, so a wholly quiet night gives no
    value.
outputs:
  kind: [labels, events]
  labels:
    movement_index: Bursts of 8 uV over rest that last 0.5 to 10 s, an hour, by limb.
    leg_movement_index: The same for both legs, with those within 5 s as one.
    periodic_leg_movement_index: Those in a series of four or more, 5 to 90 s apart, an hour.
    analysed_time: Readable time, of which all rates and shares are.
    periodic_series: One such series.
options:
  all_events:
    type: boolean
    default: false
    description: List each episode, not only the five longest.
reliability:
  status: unmeasured
license: Apache-2.0
