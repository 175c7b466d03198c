code: medomni.perception.encoders.signals.sleep:stages
window: true
families:
  eeg-sleep-6ch-200hz-uv:
modality: eeg
summary: >-
  Stages each 30 s of one EEG lead with YASA, and gives sleep time, efficiency, latencies and the share of
  each stage.
authors: MedOmni contributors
intended_use: Summing up the structure of a whole night's sleep. For research, not for care.
limits:
  - >-
    It uses one central lead, without EOG, EMG, age or sex. N1 is the least certain stage, and arousals are
    not scored.
  - >-
    The classifier expects a whole night. Efficiency and latency count from the start of the recording, not
    from lights out.
  - >-
    Agreement with scored nights was not measured here. On five waking minutes of a frontal lead from
    Sleep-EDF it took 3 of 10 epochs for sleep, so do not trust it on an excerpt.
outputs:
  kind: [labels, events]
  labels:
    total_sleep_time: Time in any stage of sleep.
    sleep_efficiency: Its share of the scored time.
    n1_share: N1 as a share of sleep.
    n2_share: N2 as a share of sleep.
    n3_share: N3 as a share of sleep.
    rem_share: REM as a share of sleep.
    wake_after_sleep_onset: Wake between the first and last sleep.
    awakenings: Changes from sleep to wake in that span.
    sleep_latency: Time to the first sleep.
    rem_latency: Time from there to the first REM.
    confidence: Mean probability of the chosen stages.
    analysed_time: Readable time, of which all rates and shares are.
    wake: A stretch of wake.
    n1: A stretch of N1.
    n2: A stretch of N2.
    n3: A stretch of N3.
    rem: A stretch of REM.
options:
  all_events:
    type: boolean
    default: false
    description: List the hypnogram.
reliability:
  status: unmeasured
license: BSD-3-Clause
source:
  url: https://github.com/raphaelvallat/yasa
runtime:
  modules: [yasa, mne]
  extra: sleep
  timeout_seconds: 600
