version: "2.0"
source: {fraction: 0.1}
anchor: {event: RECORDING_END, pick: last}
require:
  - definition: alive
converts:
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
ladder:
  r1: {}
  r2:
    families: [snore-acoustic, body-position-code-10hz]
  r3:
    families: [resp-flow, resp-effort-rip-2ch-50hz]
  r4:
    families: [spo2-series-10hz-pct, pulse-rate-10hz-bpm]
  r5:
    families: [eeg-sleep-6ch-200hz-uv, eog-2ch-200hz-uv, emg-chin-200hz-uv, emg-limb-200hz-uv]
  r6:
    codes: [AGE, RECORDING_*]
    if_present: [GENDER//*, RACE//*, DIAGNOSIS//*]
    families: [ecg-1lead-200hz-uv, psg-cardiorespiratory-4ch-200hz-mixed, ppg-waveform-uncal]
select: {n: 20, seed: 7}
