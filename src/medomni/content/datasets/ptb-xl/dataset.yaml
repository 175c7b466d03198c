metadata:
  description: PTB-XL, 21,799 twelve-lead ECGs with diagnoses, from Germany.
  access_policy: public_unrestricted
  links:
    - https://physionet.org/content/ptb-xl/1.0.3/
  contacts:
    - name: MedOmni
