name: fever
description: The next reading of a generated temperature chart.
builder: fever-charts
arms: [encoders, no-perception]
tasks:
  - {task: fever_next-reading@n12, version: 1}
