code: medomni.perception.encoders.lab_trends:encode
families:
  clinical-measurement-irregular:
  numeric-observation:
    modality: numerics
    summary: Latest value, mean, range, change and slope of each series from a monitor or a wearable.
    limits: Hours count back from the file's last reading, not from the prediction time. A series of zeros is left out.
modality: table
summary: Latest value, mean, range, change and slope of each numeric measurement in events.csv.
authors: MedOmni contributors
intended_use: Seeing at a glance which laboratory results and vital signs are high, low or moving before the prediction time.
limits:
  - It knows no reference ranges and removes no outliers; one wrong reading moves the range and the slope.
  - The slope is one straight line over the whole window. Narrow the window with `hours` to see a recent turn.
  - Rows with no time are left out, and one code in two units gives two series.
outputs:
  kind: labels
  labels:
    count: The number of readings.
    last: The latest value.
    last_hours: When the latest value became known, relative to the prediction time.
    mean: The mean of the readings, whatever their spacing.
    lowest: The lowest value.
    highest: The highest value.
    change: The latest value minus the first.
    slope: The least-squares change a day; it needs three readings over six hours.
options:
  match: {type: text, description: "Only codes or descriptions that hold one of these comma-separated words."}
  hours: {type: number, min: 0, description: Only this many hours before the prediction time.}
  top: {type: integer, default: 12, min: 1, max: 500, description: "How many series, the most measured first."}
license: Apache-2.0
