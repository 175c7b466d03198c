code: medomni.perception.encoders.signals.labour:cardiotocogram
window: true
families:
  ctg-fhr-uc-4hz:
modality: ctg
summary: >-
  Measures a cardiotocogram by the FIGO definitions: baseline, variability, accelerations, decelerations and
  their relation to contractions, over the whole recording and its last 30 minutes.
authors: MedOmni contributors
intended_use: Summing up five minutes or more of fetal monitoring. For research, not for care.
limits:
  - >-
    Each value is given for the whole recording, and with the source last_30_min for the half hour up to the
    last fetal heart rate.
  - >-
    A long stretch of the mother's heart rate passes for the fetus's. Where decelerations fill over half of the
    time, the baseline reads low. A sinusoidal pattern is not recognised, and no FIGO class is given.
  - Contractions are found by their relative size, so an external sensor that slips hides them.
outputs:
  kind: [labels, events]
  labels:
    signal_loss: Share of the time between the first and last fetal heart rate that has none.
    baseline: Median of the baseline, which is the level over ten minutes without the excursions.
    baseline_lowest: Its lowest value.
    baseline_highest: Its highest value.
    heart_rate: Median fetal heart rate.
    heart_rate_p5: Its 5th percentile.
    heart_rate_p95: Its 95th percentile.
    heart_rate_sd: Its standard deviation.
    time_under_110: Share of time under 110 a minute.
    time_over_160: Share of time over 160 a minute.
    variability: Median bandwidth in a minute, outside accelerations and decelerations; 5 to 25 is normal.
    reduced_variability: Share of those minutes with a bandwidth under 5.
    increased_variability: Share of those minutes with a bandwidth over 25.
    short_term_variation: Mean change of the pulse interval from one 3.75 s to the next.
    deceleration_capacity: Half the mean fall from one 2.5 s to the next, wherever the rate falls.
    accelerations: Accelerations an hour.
    acceleration_area: Beats gained in them, over the baseline.
    acceleration_time: Share of time in them.
    decelerations: Decelerations an hour.
    deceleration_area: Beats lost in them, under the baseline.
    deceleration_time: Share of time in them.
    deceleration_deepest: Depth of the deepest, or 0.
    deceleration_longest: Duration of the longest, or 0.
    prolonged_decelerations: Those of over three minutes.
    contractions: Contractions in ten minutes; over 5 is tachysystole.
    contractions_with_deceleration: Share of contractions with a deceleration; over half is repetitive.
    contractions_with_late: Share with one whose nadir comes over 20 s after the contraction's peak.
    deceleration_lag: Median time from a contraction's peak to the nadir.
    analysed_time: Time with a fetal heart rate.
    acceleration: A rise of 15 or more over the baseline that lasts 15 s.
    deceleration: A fall of 15 or more under the baseline that lasts 15 s.
    contraction: A rise in uterine activity that lasts 25 s.
options:
  all_events:
    type: boolean
    default: false
    description: List each episode, not only the five longest of each kind.
non_training: >-
  The measurements and thresholds come from the FIGO guideline of 2015, Dawes and Redman, Georgieva and others
  (2014) and Ben M'Barek and others (2023). None was chosen by looking at an outcome.
license: Apache-2.0
