full:
  url: https://physionet.org/files/vitaldb/1.0.0/
  recordings: [vital_files/*]
