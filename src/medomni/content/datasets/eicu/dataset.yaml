metadata:
  description: The eICU Collaborative Research Database, stays in intensive care at 208 hospitals in the United States.
  access_policy: public_with_approval
  access_details: Needs a credentialed PhysioNet account and its data use agreement. The demo of 2,520 stays is open.
  links:
    - https://physionet.org/content/eicu-crd/2.0/
    - https://physionet.org/content/eicu-crd-demo/2.0.1/
  contacts:
    - name: MedOmni
