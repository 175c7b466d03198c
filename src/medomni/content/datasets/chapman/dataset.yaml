metadata:
  description: 45,152 twelve-lead ECGs with diagnoses, from hospitals in Shaoxing and Ningbo.
  access_policy: public_unrestricted
  links:
    - https://physionet.org/content/ecg-arrhythmia/1.0.0/
  contacts:
    - name: MedOmni
