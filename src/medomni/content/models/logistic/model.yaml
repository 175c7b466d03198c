metadata:
  description: >-
    An L2-penalised linear model on window features, tuned and calibrated on the tuning split.
  contacts:
    - name: MedOmni
commands:
  supervised:
    train: python:medomni.bench.models.stages:train_logistic
    predict: python:medomni.bench.models.stages:predict
