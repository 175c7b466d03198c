id: resp-flow
summary: Airflow from a nasal cannula, a thermistor or a CPAP machine.
modality: respiration
read_by: rule-extractor
status: supplied
protocol:
  format: edf
  roles: [nasal-pressure, derived-flow, thermistor]
  rate_hz: 20
accepts:
  rates: [10, 50, 100, 200]
  channels:
    ptaf: nasal-pressure
    cflow: derived-flow
    flow-patient: derived-flow
    airflow: thermistor
    resp-oro-nasal: thermistor
