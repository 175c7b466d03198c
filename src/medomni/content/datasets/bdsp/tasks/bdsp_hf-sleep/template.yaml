template_id: bdsp_hf-sleep
dataset: bdsp
hidden_fact: true
targets:
  - {name: heart_failure, label: "bdsp:heart_failure", metric: auc}
input:
  codes: [AGE, RECORDING_*]
  if_present: GENDER//*
  families:
    - ecg-1lead-200hz-uv
    - ppg-waveform-uncal
    - spo2-series-10hz-pct
    - pulse-rate-10hz-bpm
    - resp-flow
    - resp-effort-rip-2ch-50hz
    - psg-cardiorespiratory-4ch-200hz-mixed
  last:  # This night, and no earlier one.
    ecg-1lead-200hz-uv: 20h
    ppg-waveform-uncal: 20h
    spo2-series-10hz-pct: 20h
    pulse-rate-10hz-bpm: 20h
    resp-flow: 20h
    resp-effort-rip-2ch-50hz: 20h
    psg-cardiorespiratory-4ch-200hz-mixed: 20h
agent:
  statement: >-
    This patient's overnight sleep study has just ended. From the signals of the heart and of breathing, judge
    whether the patient has a history of heart failure.
