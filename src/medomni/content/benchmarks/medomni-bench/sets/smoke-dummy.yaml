name: smoke-dummy
description: One cohort of each template, on generated data. It checks the pipeline, and says nothing of medicine.
arms: [encoders, no-perception]
tasks:
  - {task: aireadi_cancer-history-metabolic@n20-dummy, version: 2}
  - {task: aireadi_cataract-ocular@n20-dummy, version: 2}
  - {task: aireadi_cognitive-function-retinal@n20-dummy, version: 2}
  - {task: aireadi_cognitive-score-metabolic@n20-dummy, version: 2}
  - {task: aireadi_crp-wcc-lifestyle@n20-dummy, version: 2}
  - {task: aireadi_crp-white-cell-count@n20-dummy, version: 2}
  - {task: aireadi_crp-white-cell-count-2@n20-dummy, version: 2}
  - {task: aireadi_depression-lifestyle@n20-dummy, version: 2}
  - {task: aireadi_diabetes-diagnosis-biopsycho@n20-dummy, version: 2}
  - {task: aireadi_diabetes-retinal@n20-dummy, version: 2}
  - {task: aireadi_dpn-neuropathy-metabolic@n20-dummy, version: 2}
  - {task: aireadi_dyslipidaemia-diagnosis-biop@n20-dummy, version: 2}
  - {task: aireadi_foot-sensation-metabolic@n20-dummy, version: 2}
  - {task: aireadi_prior-hypertension-cardiovas@n20-dummy, version: 2}
  - {task: aireadi_visual-function-biopsychosoc@n20-dummy, version: 2}
  - {task: bdsp_arousal@n20-dummy, version: 2}
  - {task: bdsp_demographic-eeg@n20-dummy, version: 2}
  - {task: bdsp_depression-sleep@n20-dummy, version: 2}
  - {task: bdsp_hf-sleep@n20-dummy, version: 2}
  - {task: bdsp_snoring-demographic@n20-dummy, version: 2}
  - {task: bdsp_snoring-metrics@n20-dummy, version: 2}
  - {task: mimic-iv_acute-renal-hospital@n20-dummy, version: 2}
  - {task: mimic-iv_ckd-staging@n20-dummy, version: 2}
  - {task: mimic-iv_coag-hemorrhagic@n20-dummy, version: 2}
  - {task: mimic-iv_heart-failure-mm@n20-dummy, version: 2}
  - {task: mimic-iv_hf@n20-dummy, version: 2}
  - {task: mimic-iv_icu-stay-radiology@n20-dummy, version: 2}
  - {task: mimic-iv_in-hospital-death-icu@n20-dummy, version: 2}
  - {task: mimic-iv_sepsis-hospital@n20-dummy, version: 2}
  - {task: mimic-iv_stroke-infarct-ed@n20-dummy, version: 2}
  - {task: vitaldb_icu-stay@n20-dummy, version: 2}
  - {task: vitaldb_inhosp-death@n20-dummy, version: 2}
  - {task: vitaldb_postop-creatinine@n20-dummy, version: 2}
