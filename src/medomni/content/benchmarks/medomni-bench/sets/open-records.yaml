name: open-records
description: It builds on the open MIMIC-IV demo and VitalDB's case table, with no credentials.
arms: [no-perception]
tasks:
  - {task: mimic-iv_acute-renal-hospital@n20, version: 2}
  - {task: mimic-iv_coag-hemorrhagic@n20, version: 2}
  - {task: mimic-iv_hf@n20, version: 2}
  - {task: vitaldb_icu-stay@records-n200, version: 2}
  - {task: vitaldb_inhosp-death@records-n40, version: 2}
