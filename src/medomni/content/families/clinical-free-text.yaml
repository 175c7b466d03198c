id: clinical-free-text
summary: Clinical notes and reports, which may state the answer.
modality: text
read_by: deep-encoder
status: declared
protocol:
  format: table
