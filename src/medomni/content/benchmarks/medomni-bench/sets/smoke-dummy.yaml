name: smoke-dummy
description: One cohort of each template, on generated data. It checks the pipeline, and says nothing of medicine.
arms: [encoders, no-perception]
tasks:
  - {task: mimic-iv_acute-renal-hospital@n20-dummy, version: 1}
  - {task: mimic-iv_coag-hemorrhagic@n20-dummy, version: 1}
  - {task: mimic-iv_hf@n20-dummy, version: 1}
  - {task: vitaldb_icu-stay@n20-dummy, version: 1}
  - {task: vitaldb_inhosp-death@n20-dummy, version: 1}
  - {task: vitaldb_postop-creatinine@n20-dummy, version: 1}
