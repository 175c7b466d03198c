metadata:
  description: >-
    Gradient-boosted trees (LightGBM) on window features, averaged on small data with linear fits.
  contacts:
    - name: MedOmni
commands:
  supervised:
    train: python:medomni.bench.models.stages:train_gbm
    predict: python:medomni.bench.models.stages:predict
