metadata:
  description: The PhysioNet/CinC Challenge 2012, the first 48 hours of 12,000 stays in intensive care.
  access_policy: public_unrestricted
  links:
    - https://physionet.org/content/challenge-2012/1.0.0/
  contacts:
    - name: MedOmni
