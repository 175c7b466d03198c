full:
  url: https://physionet.org/files/ctu-uhb-ctgdb/1.0.0/
  size: 40 MB
