code: medomni.perception.encoders.image_quality:encode
families:
  cxr-radiograph-2d: {modality: xray}
  fundus-photography-2d: {modality: fundus}
  fundus-faf-mono8-2d: {modality: fundus}
  oct-volume-raster-mono8-3d: {modality: oct}
  oct-bscanset-radial24-circle3-mono8: {modality: oct}
  octa-enface-slab-mono8-2d: {modality: octa}
  octa-flowcube-mono8-3d: {modality: octa}
modality: image
summary: Exposure, contrast, sharpness and noise of an image. It says nothing of disease.
authors: MedOmni contributors
intended_use: Telling whether an image is fit to be read, and comparing images from one device.
limits:
  - It sets no pass mark, and values from different devices do not compare.
  - Images are reduced to 512 pixels first. A volume gives the median of up to nine frames.
  - Fine texture, such as OCT speckle or capillaries, counts as noise, and noise raises sharpness.
outputs:
  kind: labels
  labels:
    field: The share of the image inside its black frame. The other labels are measured there.
    brightness: The mean level, as a share of white.
    contrast: The spread from the 5th to the 95th percentile, as a share of white.
    underexposed: The share of pixels that are nearly black.
    overexposed: The share of pixels that are nearly white.
    noise: The standard deviation of pixel noise, as a share of white.
    sharpness: Edge strength at 1 pixel over that at 3 pixels. It falls towards 1 with blur.
reliability:
  status: unmeasured
  evidence: Not compared with graders. It is tested on chest X-rays with added blur and noise.
license: Apache-2.0
