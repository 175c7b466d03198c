labels:
  normal:
    question: Is this ECG normal?
    value: {codes: READING//normal, from: T, op: ">=", x: 1}
    follow_up: &read {until: T + 1d, death: ignore}
    guard: &readings {codes: READING//*}

  myocardial_infarction:
    question: Does this ECG show a myocardial infarction, old or new, or subendocardial injury?
    value: {codes: READING//myocardial_infarction, from: T, op: ">=", x: 1}
    follow_up: *read
    guard: *readings

  st_t_change:
    question: Does this ECG show a change of the ST segment or T wave, such as ischaemia or a long QT?
    value: {codes: READING//st_t_change, from: T, op: ">=", x: 1}
    follow_up: *read
    guard: *readings

  conduction_disturbance:
    question: Does this ECG show a conduction disturbance, such as a bundle branch, fascicular or AV block?
    value: {codes: READING//conduction_disturbance, from: T, op: ">=", x: 1}
    follow_up: *read
    guard: *readings

  hypertrophy:
    question: Does this ECG show hypertrophy or enlargement of a ventricle or atrium?
    value: {codes: READING//hypertrophy, from: T, op: ">=", x: 1}
    follow_up: *read
    guard: *readings

  atrial_fibrillation:
    question: Does this ECG show atrial fibrillation?
    value: {codes: READING//atrial_fibrillation, from: T, op: ">=", x: 1}
    follow_up: *read
    guard: *readings
