id: resp-effort-rip-2ch-50hz
summary: Breathing effort from chest and abdominal belts, uncalibrated.
modality: respiration
read_by: rule-extractor
status: supplied
protocol:
  format: edf
  channels: [thorax, abdomen]
  rate_hz: 50
accepts:
  channels:
    chest: thorax
    thx: thorax
    effort-tho: thorax
    abd: abdomen
    abdominal: abdomen
    effort-abd: abdomen
