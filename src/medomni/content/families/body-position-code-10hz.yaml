id: body-position-code-10hz
summary: Body position, as the codes of the recording device.
modality: position
read_by: rule-extractor
status: supplied
protocol:
  format: edf
  channels: [position]
  rate_hz: 10
  timing: held
