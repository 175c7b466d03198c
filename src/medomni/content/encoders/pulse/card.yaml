code: medomni.perception.encoders.signals.pressure:pleth
window: true
families:
  ppg-waveform-uncal:
modality: ppg
summary: Finds the pulses of a photoplethysmogram, and gives the pulse rate and the share of uneven pulses.
authors: MedOmni contributors
intended_use: Pulse rate where there is no ECG. For research, not for care.
limits:
  - A beat that ejects little blood leaves no pulse, so the rate can be under the heart rate.
  - Rhythmic movement can pass for a pulse. The wave is uncalibrated and gives no saturation.
outputs:
  kind: [labels, events]
  labels:
    beats: Pulses found.
    pulse_rate: Median rate over eight beats.
    pulse_rate_p5: Its 5th percentile.
    pulse_rate_p95: Its 95th percentile.
    uneven_pulses: Share of intervals that differ by over 20% from the one before.
    analysed_time: Readable time, of which all rates and shares are.
    beat: An upstroke.
options:
  all_events:
    type: boolean
    default: false
    description: List each pulse.
reliability:
  status: measured
  evidence: >-
    On BIDMC records 01 to 04 (8 minutes each), the rate differs from the mean of the monitor's pulse by 0.2,
    0.3, 0.4 and 0.5 a minute. The median replaced a plain mean after that read 3.0 low on record 04, whose
    premature beats leave no pulse.
license: Apache-2.0
