metadata:
  description: A uniformly random probability for each label. It shows what chance scores.
  contacts:
    - name: MedOmni
commands:
  supervised:
    predict: python:medomni.bench.meds_dev.random_predictor:predict
