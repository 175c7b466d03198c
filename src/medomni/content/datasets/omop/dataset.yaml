metadata:
  description: Any dataset in the OMOP Common Data Model 5.3 or 5.4.
  access_policy: other
  access_details: OMOP is a format, so each copy has its owner's terms. The MIMIC-IV demo in OMOP form is open.
  contacts:
    - name: MedOmni
