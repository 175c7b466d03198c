modules:
  core:
    url: https://physionet.org/files/vitaldb/1.0.0/
    how: Open to all.
    suffix: .csv
    files:
      recordings: {rows: cases, source: "vital_files/{caseid:04}.vital"}
