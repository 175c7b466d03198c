metadata:
  description: AI-READI, a cross-sectional study of type 2 diabetes with retinal images, ECG and home monitoring.
  access_policy: public_with_approval
  access_details: Apply at FAIRhub, under the AI-READI Data License Agreement. For research on type 2 diabetes only.
  links:
    - https://doi.org/10.60775/fairhub.3
    - https://doi.org/10.1038/s42255-024-01165-x
  contacts:
    - name: MedOmni
