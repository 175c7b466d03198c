name: v1-n200
description: The same templates with 200 patients each, for intervals about a third as wide.
arms: [encoders, no-perception]
tasks:
  - {task: aireadi_cancer-history-metabolic@n200, version: 2}
  - {task: aireadi_cataract-ocular@n200, version: 2}
  - {task: aireadi_cognitive-function-retinal@n200, version: 2}
  - {task: aireadi_cognitive-score-metabolic@n200, version: 2}
  - {task: aireadi_crp-wcc-lifestyle@n200, version: 2}
  - {task: aireadi_crp-white-cell-count@n200, version: 2}
  - {task: aireadi_crp-white-cell-count-2@n200, version: 2}
  - {task: aireadi_depression-lifestyle@n200, version: 2}
  - {task: aireadi_diabetes-diagnosis-biopsycho@n200, version: 2}
  - {task: aireadi_diabetes-retinal@n200, version: 2}
  - {task: aireadi_dpn-neuropathy-metabolic@n200, version: 2}
  - {task: aireadi_dyslipidaemia-diagnosis-biop@n200, version: 2}
  - {task: aireadi_foot-sensation-metabolic@n200, version: 2}
  - {task: aireadi_prior-hypertension-cardiovas@n200, version: 2}
  - {task: aireadi_visual-function-biopsychosoc@n200, version: 2}
  - {task: bdsp_arousal@n200, version: 2}
  - {task: bdsp_demographic-eeg@n200, version: 2}
  - {task: bdsp_depression-sleep@n200, version: 2}
  - {task: bdsp_hf-sleep@n200, version: 2}
  - {task: bdsp_snoring-demographic@n200, version: 2}
  - {task: bdsp_snoring-metrics@n200, version: 2}
  - {task: mimic-iv_acute-renal-hospital@n200, version: 2}
  - {task: mimic-iv_ckd-staging@n200, version: 2}
  - {task: mimic-iv_coag-hemorrhagic@n200, version: 2}
  - {task: mimic-iv_heart-failure-mm@n200, version: 2}
  - {task: mimic-iv_hf@n200, version: 2}
  - {task: mimic-iv_icu-stay-radiology@n200, version: 2}
  - {task: mimic-iv_in-hospital-death-icu@n200, version: 2}
  - {task: mimic-iv_sepsis-hospital@n200, version: 2}
  - {task: mimic-iv_stroke-infarct-ed@n200, version: 2}
