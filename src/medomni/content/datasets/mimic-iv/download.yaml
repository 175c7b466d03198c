full:
  url: https://physionet.org/files/mimiciv/3.1/
  credentialed: true
demo:
  url: https://physionet.org/files/mimic-iv-demo/2.2/
