full:
  url: https://physionet.org/files/challenge-2019/1.0.0/
  recordings: [papers/*, sources/*]  # The entrants' work, which no task needs.
