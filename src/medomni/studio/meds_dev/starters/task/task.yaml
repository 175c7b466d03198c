metadata:
  description: Death within 30 days, predicted 24 hours into a hospital stay. Replace it with your task.
  contacts:
    - name: Your name
  supported_datasets: $datasets

# Each dataset's predicates.yaml fills these in.
predicates:
  hospital_admission: ???
  death: ???

trigger: hospital_admission

windows:
  input:
    start: null
    end: trigger + 24h
    start_inclusive: true
    end_inclusive: true
    index_timestamp: end
    has:
      death: (None, 0)
  target:
    start: input.end
    end: start + 30d
    start_inclusive: false
    end_inclusive: true
    label: death
