full:
  url: https://physionet.org/files/vitaldb/1.0.0/
  size: 25 MB
  recordings: [vital_files/*]
