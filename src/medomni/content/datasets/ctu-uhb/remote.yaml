modules:
  core:
    url: https://physionet.org/files/ctu-uhb-ctgdb/1.0.0/
    how: Open to all.
    listings: {labours: SHA256SUMS.txt}
