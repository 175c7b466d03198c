name: demo
description: What `medomni demo` runs, on generated data.
arms: [encoders, no-perception]
tasks:
  - {task: mimic-iv_hf@n20-dummy, version: 2}
  - {task: vitaldb_icu-stay@n50-dummy, version: 2}
