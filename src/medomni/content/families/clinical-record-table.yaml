id: clinical-record-table
summary: Static facts and events of the clinical record.
modality: table
read_by: direct
status: supplied
protocol:
  format: table
