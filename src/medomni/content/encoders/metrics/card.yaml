code: medomni.perception.encoders.signals.daily:glucose
window: true
families:
  cgm-5min-mgdl:
modality: cgm
summary: >-
  Gives the consensus glucose metrics: mean, variability, GMI, time in, under and over range, risk indices and
  hypoglycaemia.
authors: MedOmni contributors
intended_use: Summing up days of continuous glucose monitoring. For research, not for care.
limits:
  - Shares are of readings; gaps are not filled. The consensus asks for 14 days with 70% coverage.
  - >-
    Readings of Low and High count as 40 and 400 mg/dL. Lying on the sensor can give false lows. GMI is not a
    measured HbA1c.
outputs:
  kind: [labels, events]
  labels:
    glucose_mean: Mean.
    glucose_sd: Standard deviation.
    cv: Coefficient of variation.
    gmi: Glucose management indicator.
    time_in_range: Share from 70 to 180 mg/dL.
    time_under_54: Share under 54 mg/dL.
    time_under_70: Share under 70 mg/dL.
    time_over_140: Share over 140 mg/dL.
    time_over_180: Share over 180 mg/dL.
    time_over_250: Share over 250 mg/dL.
    lbgi: Low blood glucose index.
    hbgi: High blood glucose index.
    hypoglycaemia_episodes: Runs of 15 minutes or more under 70 mg/dL.
    days: Time from the first reading to the last.
    coverage: Share of that time with readings.
    hypoglycaemia: One such run.
options:
  all_events:
    type: boolean
    default: false
    description: List each episode, not only the five longest.
reliability:
  status: measured
  evidence: >-
    On the five example subjects of the R package iglu (13,866 readings), mean, CV, GMI and time in range
    differ from iglu 4.2.2's by at most 0.07%, which is rounding. The standard deviation, the other shares and
    the risk indices agree to 0.01. Episodes and coverage were not measured.
license: Apache-2.0
