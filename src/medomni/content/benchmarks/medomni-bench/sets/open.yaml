name: open
description: Real patients from six datasets that need no credential. It takes whichever are connected.
arms: [encoders, no-perception]
partial: true
tasks:
  - {task: physionet-2012_death@a-to-b, version: 1}
  - {task: physionet-2012_death@challenge, version: 1}
  - {task: physionet-2019_sepsis@holdout, version: 1}
  - {task: physionet-2019_sepsis@a-to-b, version: 1}
  - {task: ptb-xl_diagnosis@fold10, version: 1}
  - {task: chapman_rhythm@external, version: 1}
  - {task: ctu-uhb_acidosis@cv5, version: 1}
  - {task: vitaldb_icu-stay@cv5, version: 1}
  - {task: vitaldb_inhosp-death@cv5, version: 1}
  - {task: vitaldb_postop-creatinine@cv5, version: 1}
