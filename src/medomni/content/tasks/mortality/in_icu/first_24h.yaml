metadata:
  description: >-
    A day into an ICU stay, will the patient die before leaving the unit? Only stays that last over 48 hours
    count.
  contacts:
    - name: The MedOmni project
  supported_datasets: [MIMIC-IV]

predicates:
  icu_admission: ???
  icu_discharge: ???
  death:
    code: {regex: MEDS_DEATH}
  end_of_icu_stay:
    expr: or(icu_discharge, death)

trigger: icu_admission

windows:
  record:
    start: null
    end: trigger + 24h
    start_inclusive: true
    end_inclusive: true
    index_timestamp: end
  first_48h:
    start: trigger
    end: start + 48h
    start_inclusive: false
    end_inclusive: true
    has:
      icu_admission: (None, 0)
      end_of_icu_stay: (None, 0)
  rest_of_stay:
    start: first_48h.end
    end: start -> end_of_icu_stay
    start_inclusive: false
    end_inclusive: true
    label: death
