full:
  url: https://physionet.org/files/eicu-crd/2.0/
  credentialed: true
demo:
  url: https://physionet.org/files/eicu-crd-demo/2.0.1/
  recordings: [sqlite/*]  # The same tables again.
