code: medomni.perception.encoders.xray_findings:encode
families:
  cxr-radiograph-2d:
modality: xray
summary: Scores from 0 to 1 for 18 findings on a frontal chest X-ray, by TorchXRayVision's DenseNet-121.
authors: [The TorchXRayVision authors (model), MedOmni contributors (encoder)]
intended_use: Ranking frontal chest radiographs by how strongly they suggest each finding. Not for diagnosis.
limits:
  - A score is no probability. 0.5 is the operating point that the model's authors chose.
  - Its training data include MIMIC-CXR and NIH ChestX-ray14, so it may have seen a MIMIC-IV patient's image and that image's report labels.
  - It sees the central square at 224 pixels, and cannot tell that an image is no chest X-ray.
  - The weights are a pickle, which runs code when loaded, and this card has no checksum for them. Take them only from the publisher.
outputs:
  kind: labels
  scale: score
  labels:
    atelectasis: Collapsed lung tissue.
    consolidation: Air spaces filled with fluid or cells.
    infiltration: An ill-defined opacity.
    pneumothorax: Air in the pleural space.
    edema: Pulmonary oedema.
    emphysema: Overinflated, destroyed air spaces.
    fibrosis: Scarred lung.
    effusion: Fluid in the pleural space.
    pneumonia: A pattern of lung infection.
    pleural_thickening: Thickened pleura.
    cardiomegaly: An enlarged heart.
    nodule: A small round opacity.
    mass: A large round opacity.
    hernia: A hiatal or diaphragmatic hernia.
    lung_lesion: A nodule or mass.
    fracture: A broken bone.
    lung_opacity: Any opacity of the lung.
    enlarged_cardiomediastinum: A wide heart and mediastinum.
reliability:
  status: unmeasured
  evidence: The published weights have not been run through this encoder. Loading and preprocessing are tested with the same network and random weights.
license: Apache-2.0; the licence of TorchXRayVision and its weights also applies.
source: {url: "https://github.com/mlmed/torchxrayvision"}
weights:  # No `uri`: a pickle with no checksum is never downloaded unless the user names it.
  files: [nih-pc-chex-mimic_ch-google-openi-kaggle-densenet121-d121-tw-lr001-rot45-tr15-sc15-seed0-best.pt]
runtime: {modules: [torch, torchxrayvision], extra: xray, timeout_seconds: 300}
