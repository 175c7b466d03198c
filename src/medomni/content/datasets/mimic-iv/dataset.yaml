metadata:
  description: MIMIC-IV, the hospital and ICU records of Beth Israel Deaconess Medical Center.
  access_policy: public_with_approval
  access_details: Needs a credentialed PhysioNet account and its data use agreement. The 100-patient demo is open.
  links:
    - https://physionet.org/content/mimiciv/3.1/
    - https://physionet.org/content/mimic-iv-demo/2.2/
  contacts:
    - name: MedOmni
