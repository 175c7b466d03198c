id: actigraphy-gravity-10hz
summary: Body movement and tilt.
modality: actigraphy
read_by: rule-extractor
status: deprecated
protocol:
  format: edf
  roles: [gravity-x, gravity-y, activity, elevation]
  rate_hz: 10
