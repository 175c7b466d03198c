moments:
  discharge: {codes: [HOSPITAL_DISCHARGE//Alive, HOSPITAL_DISCHARGE//Expired]}

labels:
  hospital_death:
    question: Will this patient die before leaving hospital?
    exists: {codes: MEDS_DEATH, from: T}
    follow_up: {until: discharge, death: positive}
    guard: {codes: [MEDS_DEATH, HOSPITAL_DISCHARGE//*]}
