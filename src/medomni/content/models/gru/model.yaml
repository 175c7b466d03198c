metadata:
  description: A gated recurrent network over the record's last week, in steps that shorten towards the prediction time.
  contacts:
    - name: MedOmni
commands:
  supervised:
    train: python:medomni.bench.models.stages:train_gru
    predict: python:medomni.bench.models.stages:predict
