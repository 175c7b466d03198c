id: pressure-nonarterial-125hz-mmhg
summary: Central venous, pulmonary artery or intracranial pressure.
modality: pressure
read_by: rule-extractor
status: supplied
protocol:
  format: wfdb
  roles: [CVP, PAP, ICP]
  rate_hz: 124.945
  units: mmHg
  range: [-100, 500]
