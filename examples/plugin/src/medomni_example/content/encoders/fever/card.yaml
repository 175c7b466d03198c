code: encoder.py:encode
families:
  clinical-measurement-irregular:
modality: measurement
summary: The mean of a patient's temperature readings.
authors: MedOmni contributors
intended_use: To show how a plug-in adds an encoder.
limits:
  - It reads only the code TEMPERATURE, and takes its unit to be Celsius.
outputs:
  kind: [labels, text]
  labels:
    mean_temperature: The mean of the readings.
license: Apache-2.0
