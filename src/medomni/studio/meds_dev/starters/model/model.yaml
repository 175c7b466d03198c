metadata:
  description: Predicts the training split's prevalence for everyone. Replace it with your model.
  contacts:
    - name: Your name
commands:
  # Add `unsupervised: train:` to pretrain; its folder is then the next stage's {model_initialization_dir}.
  supervised:
    train: python {model_dir}/model.py train {dataset_dir} {labels_dir} {output_dir}
    predict: >-
      python {model_dir}/model.py predict {dataset_dir} {labels_dir} {output_dir}
      {model_initialization_dir} {split}
