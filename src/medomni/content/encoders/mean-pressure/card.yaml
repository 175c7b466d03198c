code: medomni.perception.encoders.signals.pressure:nonarterial
window: true
families:
  pressure-nonarterial-125hz-mmhg:
modality: pressure
summary: Gives the level and spread of central venous, pulmonary arterial and intracranial pressure, by line.
authors: MedOmni contributors
intended_use: Summing up filling and intracranial pressures. For research, not for care.
limits:
  - Means span the whole breath, so they differ from end-expiratory readings.
  - >-
    An infusion through the line, a wedged catheter or an open drain is noticed only if the value is
    implausible, and slow noise passes for a pressure.
outputs:
  kind: labels
  labels:
    mean_pressure: Median of the 10 s means.
    mean_pressure_p5: Its 5th percentile.
    mean_pressure_p95: Its 95th percentile.
    systolic: Median over the beats of a PAP line.
    diastolic: Median over the beats of a PAP line.
    time_over_22: Share of time with ICP over 22 mmHg.
    analysed_time: Readable time, of which all rates and shares are.
reliability:
  status: unmeasured
license: Apache-2.0
