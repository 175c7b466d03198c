patients:
  - name: died
    events:
      - &ended {at: 3h, code: ANAESTHESIA_END}
      - {at: 5d, code: HOSPITAL_DISCHARGE//DIED}
      - {at: 5d, code: MEDS_DEATH}
    labels: {death_inhosp: 1}
    hidden: [MEDS_DEATH, HOSPITAL_DISCHARGE//DIED]
  - name: went home
    events: [*ended, {at: 5d, code: HOSPITAL_DISCHARGE//ALIVE}]
    labels: {death_inhosp: 0}
  - name: outcome not recorded
    events: [*ended]
    excluded_by: is observed
