# How this dataset spells the predicates that tasks leave as ???.
predicates:
  hospital_admission:
    code: ADMISSION
  death:
    code: MEDS_DEATH
