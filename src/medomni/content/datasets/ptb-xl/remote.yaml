modules:
  core:
    url: https://physionet.org/files/ptb-xl/1.0.3/
    how: Open to all.
    suffix: .csv
    listings: {recordings: SHA256SUMS.txt}
    leave_out: [records500/*]
