code: medomni.perception.encoders.signals.respiration:capnogram
window: true
families:
  capnography-mmhg:
modality: capnography
summary: >-
  Gives end-tidal and inspired CO2, breathing rate and apnoea-like events from a capnogram, and the level of
  end-tidal or transcutaneous trends.
authors: MedOmni contributors
intended_use: Summing up ventilation. For research, not for care.
limits:
  - End-tidal CO2 reads low with a nasal cannula, a leak or much dead space.
  - A disconnection of under two minutes counts as apnoea-like; a longer one is left out.
  - >-
    Erratic breathing is left out as noise, slow noise of under two minutes sometimes passes for breathing,
    and rates over about 60 a minute are not followed.
outputs:
  kind: [labels, events]
  labels:
    co2: Median end-tidal or transcutaneous CO2.
    co2_p5: Its 5th percentile.
    co2_p95: Its 95th percentile.
    time_over_50: Share of time over 50 mmHg.
    inspired_co2: Median of each breath's lowest value.
    breathing_rate: Median rate over eight breaths.
    breathing_rate_p5: Its 5th percentile.
    breathing_rate_p95: Its 95th percentile.
    apnoea_like_index: Falls of 90% in the wave's swing for 10 to 120 s, an hour.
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
