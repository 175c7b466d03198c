metadata:
  description: The Human Sleep Project of the Brain Data Science Platform, site I0006. Sleep studies and diagnoses.
  access_policy: public_with_approval
  access_details: Needs a credentialed account at bdsp.io and its data use agreement. For non-commercial research.
  links:
    - https://bdsp.io/
  contacts:
    - name: MedOmni
