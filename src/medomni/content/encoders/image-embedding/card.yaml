code: medomni.perception.encoders.image_embedding:encode
families:
  cxr-radiograph-2d: {modality: xray}
  fundus-photography-2d: {modality: fundus}
  fundus-faf-mono8-2d: {modality: fundus}
  oct-volume-raster-mono8-3d: {modality: oct}
  oct-bscanset-radial24-circle3-mono8: {modality: oct}
  octa-enface-slab-mono8-2d: {modality: octa}
  octa-flowcube-mono8-3d: {modality: octa}
modality: image
summary: A unit-length embedding of an image by the vision model that the user fetched, with measures of image quality.
authors: MedOmni contributors
intended_use: Comparing images by cosine similarity, or as features for a model that is trained on them.
limits:
  - An embedding alone is no finding. Only embeddings by one model compare; the provenance names it.
  - The model's own preprocessing applies, and may crop the image's edges.
  - A volume gives the mean over up to nine frames, so a small lesion can be missed.
  - Check that your model was not trained on the patients that you test on.
outputs:
  kind: [embedding, labels]
  labels:
    field: &quality See the card of image-quality.
    brightness: *quality
    contrast: *quality
    underexposed: *quality
    overexposed: *quality
    noise: *quality
    sharpness: *quality
reliability:
  status: unmeasured
  evidence: Tested with general-purpose models on chest X-rays and generated eye images. No medical model was run.
license: Apache-2.0; the model's own licence also applies.
weights: {files: ["*config.json", "*.safetensors"]}
runtime: {modules: [timm, torch, transformers], extra: images, timeout_seconds: 300}
