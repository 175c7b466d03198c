name: modality-ladder
description: The same patients at six rungs, each of which adds inputs to the last.
arms: [modality-ladder]
tasks:
  - {task: aireadi_crp-white-cell-count@ladder, version: 2}
  - {task: aireadi_prior-hypertension-cardiovas@ladder, version: 2}
  - {task: bdsp_snoring-metrics@ladder, version: 2}
  - {task: mimic-iv_ckd-staging@ladder, version: 2}
  - {task: mimic-iv_hf@ladder, version: 2}
