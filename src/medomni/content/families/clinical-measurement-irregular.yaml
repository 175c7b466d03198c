id: clinical-measurement-irregular
summary: Laboratory results and other measurements, one to a row.
modality: table
read_by: rule-extractor
status: supplied
protocol:
  format: table
  timing: irregular
