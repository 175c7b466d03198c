name: modality-ladder-dummy
description: Every ladder, on generated data.
arms: [modality-ladder]
tasks:
  - {task: aireadi_crp-white-cell-count@ladder-dummy, version: 2}
  - {task: aireadi_prior-hypertension-cardiovas@ladder-dummy, version: 2}
  - {task: bdsp_snoring-metrics@ladder-dummy, version: 2}
  - {task: mimic-iv_ckd-staging@ladder-dummy, version: 2}
  - {task: mimic-iv_hf@ladder-dummy, version: 2}
  - {task: vitaldb_icu-stay@ladder-dummy, version: 2}
