id: numeric-observation
summary: Numbers over time from a monitor or a wearable.
modality: numerics
read_by: rule-extractor
status: supplied
protocol:
  format: [table, omh]
  timing: irregular
