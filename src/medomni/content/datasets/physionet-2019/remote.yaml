modules:
  core:
    url: https://physionet.org/files/challenge-2019/1.0.0/
    how: Open to all.
    listings: {hours: SHA256SUMS.txt}
