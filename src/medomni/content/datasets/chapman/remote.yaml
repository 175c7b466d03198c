modules:
  core:
    url: https://physionet.org/files/ecg-arrhythmia/1.0.0/
    how: Open to all.
    also: [ConditionNames_SNOMED-CT.csv]
    listings: {records: SHA256SUMS.txt}
    # Ningbo's records.
    leave_out: ["*/JS1064[7-9].*", "*/JS106[5-9]?.*", "*/JS10[7-9]??.*", "*/JS1[1-9]???.*", "*/JS[2-9]????.*"]
