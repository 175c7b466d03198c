id: psg-cardiorespiratory-4ch-200hz-mixed
summary: ECG, photoplethysmogram and both effort belts of a sleep study, each in its own unit.
modality: psg
read_by: deep-encoder
status: supplied
protocol:
  format: edf
  channels: [ecg, pleth, abd, thx]
  rate_hz: 200
accepts:
  rates: [50, 100]
  channels:
    ekg: ecg
    ecg-i: ecg
    ecg-ii: ecg
    ecg1: ecg
    ii: ecg
    mlii: ecg
    pwave: pleth
    ppg: pleth
    plethysmogram: pleth
    abdomen: abd
    abdominal: abd
    effort-abd: abd
    chest: thx
    thorax: thx
    effort-tho: thx
