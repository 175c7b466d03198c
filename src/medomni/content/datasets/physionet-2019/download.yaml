full:
  url: https://physionet.org/files/challenge-2019/1.0.0/
  size: 260 MB in 40,000 files
  recordings: [papers/*, sources/*]  # The entrants' work, which no task needs.
