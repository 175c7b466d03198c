name: vitaldb
description: VitalDB's tasks with their recordings. The data is open.
arms: [encoders, no-perception]
tasks:
  - {task: vitaldb_icu-stay@n20, version: 2}
  - {task: vitaldb_inhosp-death@n20, version: 2}
  - {task: vitaldb_postop-creatinine@n20, version: 2}
