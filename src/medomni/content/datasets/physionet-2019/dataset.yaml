metadata:
  description: The PhysioNet/CinC Challenge 2019, hourly records of 40,336 stays in intensive care at two hospitals.
  access_policy: public_unrestricted
  links:
    - https://physionet.org/content/challenge-2019/1.0.0/
  contacts:
    - name: MedOmni
