patients:
  - name: a long stay, and back within the month
    events:
      - {at: -1y, code: NOTE//radiology, text: Clear.}
      - &admitted {at: 0h, code: HOSPITAL_ADMISSION//URGENT//ED}
      - {at: 8d, code: HOSPITAL_DISCHARGE//HOME}
      - {at: 38d, code: ED_ARRIVAL//WALK IN, visit: 2}
      - {at: 38.5d, code: HOSPITAL_ADMISSION//URGENT//ED, visit: 2}
    labels: {in_hospital_death: 0, prolonged_stay_gt7d: 1, readmit_30d: 1, ed_revisit_30d: 1}
    hidden: [NOTE//radiology, HOSPITAL_DISCHARGE//HOME]
  - name: back in the ED in a year that the ED module lacks
    events:
      - *admitted
      - {at: 3d, code: HOSPITAL_DISCHARGE//HOME}
      - {at: 9d, code: TRANSFER_TO//ED//Emergency Department, visit: null}
    labels: {readmit_30d: 0, ed_revisit_30d: 1}
  - name: died in hospital
    events: [*admitted, {at: 3d, code: MEDS_DEATH}, {at: 3d, code: HOSPITAL_DISCHARGE//DIED}]
    labels: {in_hospital_death: 1, prolonged_stay_gt7d: 0, readmit_30d: 0, ed_revisit_30d: 0}
  - name: admitted again after death, as an organ donor
    events:
      - *admitted
      - {at: 3d, code: MEDS_DEATH}
      - {at: 3d, code: HOSPITAL_DISCHARGE//DIED}
      - {at: 73h, code: HOSPITAL_ADMISSION//URGENT//ED, visit: 2}
    labels: {in_hospital_death: 1, readmit_30d: 0}
  - name: died at home
    events: [*admitted, {at: 3d, code: HOSPITAL_DISCHARGE//HOME}, {at: 5d, code: MEDS_DEATH}]
    labels: {in_hospital_death: 0}
  - name: died on the first day
    events: [*admitted, {at: 20h, code: MEDS_DEATH}, {at: 26h, code: HOSPITAL_DISCHARGE//DIED}]
    excluded_by: alive at T
  - name: still in hospital
    events: [*admitted]
    excluded_by: is observed
