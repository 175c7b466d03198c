metadata:
  description: >-
    Gradient-boosted trees (LightGBM) on window features, tuned and calibrated on the tuning split.
  contacts:
    - name: MedOmni
commands:
  supervised:
    train: python:medomni.bench.models.stages:train_gbm
    predict: python:medomni.bench.models.stages:predict
