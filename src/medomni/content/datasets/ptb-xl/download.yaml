full:
  url: https://physionet.org/files/ptb-xl/1.0.3/
  size: 550 MB in 44,000 files
  recordings: [records500/*]  # The same ECGs at 500 Hz, 2.6 GB.
