code: medomni.perception.encoders.signals.respiration:breathing
window: true
families:
  resp-impedance-62hz-ohm:
    limits: The chest keeps moving in an obstructive apnoea.
    reliability:
      status: measured
      evidence: >-
        On BIDMC records 01 to 04 (8 minutes each), the rate differs from that of the two sets of breath
        marks: the first by 0.2, 0.4, 0.7 and 0.8 a minute, the second by 0.2, 0.1, 0.1 and 0.0. No threshold
        was fitted to these marks. The indices were not measured.
  resp-flow:
    limits: Mouth breathing looks like apnoea in nasal pressure.
  resp-effort-rip-2ch-50hz:
    limits: Belts keep moving in an obstructive apnoea, and a belt connected in reverse looks paradoxical.
modality: respiration
summary: >-
  Finds the breaths in airflow, effort belts or chest impedance, and gives the breathing rate and apnoea-like
  events, by channel.
authors: MedOmni contributors
intended_use: Breathing rate, and screening for disturbed breathing. For research, not for care.
limits:
  - >-
    The indices are by hour of recording, not of sleep, and take no account of desaturation or arousal, so
    they are no AHI.
  - >-
    Erratic breathing is left out as noise, slow noise of under two minutes sometimes passes for breathing,
    and rates over about 60 a minute are not followed.
outputs:
  kind: [labels, events]
  labels:
    breathing_rate: Median rate over eight breaths.
    breathing_rate_p5: Its 5th percentile.
    breathing_rate_p95: Its 95th percentile.
    apnoea_like_index: Falls of 90% in the wave's swing for 10 to 120 s, an hour.
    reduced_breathing_index: The same for falls of 50%, which include the former.
    paradoxical_time: Share of time in which the two belts move against each other.
    analysed_time: Readable time, of which all rates and shares are.
    apnoea_like: A fall of 90%.
    breath: The crest of a breath.
options:
  all_events:
    type: boolean
    default: false
    description: List each breath and episode, not only the five longest episodes.
reliability:
  status: unmeasured
license: Apache-2.0
