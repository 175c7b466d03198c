code: medomni.perception.encoders.signals.pressure:arterial
window: true
families:
  abp-waveform-125hz-mmhg:
modality: pressure
summary: >-
  Measures each beat of an arterial line: systolic, diastolic and mean pressure, pulse rate, and time with a
  mean under 65 mmHg.
authors: MedOmni contributors
intended_use: Summing up blood pressure and exposure to hypotension. For research, not for care.
limits:
  - >-
    Flushes, zeroing and stretches with a pulse pressure under 8 mmHg are left out, and with them cardiac
    arrest and bypass.
  - A transducer at the wrong height, or mild damping, is not noticed.
outputs:
  kind: [labels, events]
  labels:
    beats: Pulses found.
    pulse_rate: Median rate over eight beats.
    pulse_rate_p5: Its 5th percentile.
    pulse_rate_p95: Its 95th percentile.
    systolic: Median over the beats.
    diastolic: Median over the beats.
    pulse_pressure: Median over the beats.
    mean_pressure: Time-weighted mean.
    mean_pressure_lowest: Lowest mean over about a minute of beats.
    mean_pressure_last: Mean of the last five minutes of a longer recording.
    time_under_65: Share of time with a mean under 65 mmHg.
    minutes_under_65: The same in minutes.
    area_under_65: Depth under 65 mmHg times duration.
    analysed_time: Readable time, of which all rates and shares are.
    hypotension: A minute or more under 65 mmHg.
    beat: An upstroke.
options:
  all_events:
    type: boolean
    default: false
    description: List each beat and episode, not only the five longest episodes.
reliability:
  status: measured
  evidence: >-
    BIDMC record 04, against the mean heart rate of the monitor: pulse_rate differs by at most 0.5 a minute.
    That is one patient. The pressures were not measured against a reference.
license: Apache-2.0
