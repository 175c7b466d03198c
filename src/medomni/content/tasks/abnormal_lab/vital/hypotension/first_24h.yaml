metadata:
  description: >-
    A day into an adult's hospital stay, will mean arterial pressure be below 65 mmHg for the first time
    during the second day? Only stays that last over 48 hours, with a measurement on that day, count.
  contacts:
    - name: The MedOmni project
  supported_datasets: [MIMIC-IV]

predicates:
  hospital_admission: ???
  hospital_discharge: ???
  map: ???  # Any measurement.
  abnormally_low_map: ???  # One below 65 mmHg, in the dataset's own units.
  birth:
    code: {regex: MEDS_BIRTH}
  death:
    code: {regex: MEDS_DEATH}
  end_of_hospital_stay:
    expr: or(hospital_discharge, death)

trigger: hospital_admission

windows:
  last_18_years:
    start: end - 6570d
    end: trigger
    start_inclusive: true
    end_inclusive: true
    has:
      birth: (None, 0)
  first_48h:
    start: trigger
    end: start + 48h
    start_inclusive: false
    end_inclusive: true
    has:
      hospital_admission: (None, 0)
      end_of_hospital_stay: (None, 0)
  record:
    start: null
    end: trigger + 24h
    start_inclusive: true
    end_inclusive: true
    index_timestamp: end
    has:
      abnormally_low_map: (None, 0)
  second_day:
    start: record.end
    end: start + 24h
    start_inclusive: false
    end_inclusive: true
    has:
      map: (1, None)
    label: abnormally_low_map
