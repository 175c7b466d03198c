metadata:
  description: >-
    Code embeddings learned without labels, pooled over time and fine-tuned under a small supervised head.
  contacts:
    - name: MedOmni
commands:
  unsupervised:
    train: python:medomni.bench.models.stages:pretrain
  supervised:
    train: python:medomni.bench.models.stages:train_embed
    predict: python:medomni.bench.models.stages:predict
