template_id: bdsp_snoring-metrics
dataset: bdsp
hidden_fact: true
targets:
  - {name: osa_severity_ahi, label: "bdsp:osa_severity_ahi", metric: qwk}
  - {name: low_sleep_efficiency, label: "bdsp:low_sleep_efficiency", metric: auc}
  - {name: reduced_rem, label: "bdsp:reduced_rem", metric: auc}
  - {name: reduced_n3, label: "bdsp:reduced_n3", metric: auc}
  - {name: high_arousal_index, label: "bdsp:high_arousal_index", metric: auc}
  - {name: frequent_limb_movements, label: "bdsp:frequent_limb_movements", metric: auc}
input:
  codes: [AGE, RECORDING_*]
  if_present: [GENDER//*, RACE//*, DIAGNOSIS//*]
  families:
    - snore-acoustic
    - body-position-code-10hz
    - resp-flow
    - resp-effort-rip-2ch-50hz
    - spo2-series-10hz-pct
    - pulse-rate-10hz-bpm
    - eeg-sleep-6ch-200hz-uv
    - eog-2ch-200hz-uv
    - emg-chin-200hz-uv
    - emg-limb-200hz-uv
    - ecg-1lead-200hz-uv
    - psg-cardiorespiratory-4ch-200hz-mixed
    - ppg-waveform-uncal
    - capnography-mmhg
  last:  # This night, and no earlier one.
    snore-acoustic: 20h
    body-position-code-10hz: 20h
    resp-flow: 20h
    resp-effort-rip-2ch-50hz: 20h
    spo2-series-10hz-pct: 20h
    pulse-rate-10hz-bpm: 20h
    eeg-sleep-6ch-200hz-uv: 20h
    eog-2ch-200hz-uv: 20h
    emg-chin-200hz-uv: 20h
    emg-limb-200hz-uv: 20h
    ecg-1lead-200hz-uv: 20h
    psg-cardiorespiratory-4ch-200hz-mixed: 20h
    ppg-waveform-uncal: 20h
    capnography-mmhg: 20h
agent:
  statement: >-
    This patient's overnight sleep study has just ended. From the signals and records that you are given, judge
    how the night was scored. The scorer's marks, and diagnoses of sleep apnoea, are withheld.
