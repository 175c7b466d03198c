code: medomni.perception.encoders.signals.trends:position
window: true
families:
  body-position-code-10hz:
modality: position
summary: Gives the share of time in each body position code, and how often the position changes.
authors: MedOmni contributors
intended_use: Summing up posture and restlessness through a night. For research, not for care.
limits:
  - Codes are the recorder's own and are not named, since makers differ on which is supine.
  - A code that never changes is taken for a detached sensor.
outputs:
  kind: labels
  labels:
    time_in_position: Share of time, by code.
    position_changes: Changes to a position held for 10 s, an hour.
    analysed_time: Readable time, of which all rates and shares are.
reliability:
  status: unmeasured
license: Apache-2.0
