moments:
  discharge: {codes: HOSPITAL_DISCHARGE//*}

labels:
  icu_stay:
    question: Will this patient spend at least one day in intensive care between this operation and discharge?
    value: {codes: ICU_DAYS, from: T, op: ">=", x: 1}
    follow_up: {until: discharge, death: ignore}
    guard: {codes: ICU_DAYS}

  death_inhosp:
    question: Will this patient die before leaving hospital?
    exists: {codes: MEDS_DEATH, from: T}
    follow_up: {until: discharge, death: positive}
    guard: {codes: [MEDS_DEATH, HOSPITAL_DISCHARGE//*]}

  cr_max_7d:
    question: What will be the highest creatinine, in mg/dL, that is measured in the 7 days after this operation?
    value: {codes: LAB//cr, from: T, to: T + 7d, pick: max}
    # A patient with no measurement in those days has no label.
    follow_up: {until: T + 7d, death: ignore}
