name: modality-ladder-dummy
description: Every ladder, on generated data.
arms: [modality-ladder]
tasks:
  - {task: aireadi_crp-white-cell-count@ladder-dummy, version: 1}
  - {task: aireadi_prior-hypertension-cardiovas@ladder-dummy, version: 1}
  - {task: bdsp_snoring-metrics@ladder-dummy, version: 1}
  - {task: mimic-iv_ckd-staging@ladder-dummy, version: 1}
  - {task: mimic-iv_hf@ladder-dummy, version: 1}
  - {task: vitaldb_icu-stay@ladder-dummy, version: 1}
