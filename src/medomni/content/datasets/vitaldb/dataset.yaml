metadata:
  description: VitalDB, 6,388 operations at Seoul National University Hospital.
  access_policy: public_unrestricted
  links:
    - https://physionet.org/content/vitaldb/1.0.0/
  contacts:
    - name: MedOmni
