full:
  url: https://physionet.org/files/ecg-arrhythmia/1.0.0/
  size: 1.2 GB in 21,000 files
  # Ningbo's records, from JS10647 on, 4.2 GB.
  recordings: ["*/JS1064[7-9].*", "*/JS106[5-9]?.*", "*/JS10[7-9]??.*", "*/JS1[1-9]???.*", "*/JS[2-9]????.*"]
