metadata:
  description: CTU-UHB, cardiotocograms of 552 labours in Brno, with cord blood gases.
  access_policy: public_unrestricted
  links:
    - https://physionet.org/content/ctu-uhb-ctgdb/1.0.0/
  contacts:
    - name: MedOmni
