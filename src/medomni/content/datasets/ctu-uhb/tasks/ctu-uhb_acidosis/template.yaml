template_id: ctu-uhb_acidosis
dataset: ctu-uhb
targets:
  - {name: acidosis, metric: auc}
input:
  codes: [AGE, PREGNANCY//*, CTG_END]
  families: [ctg-fhr-uc-4hz]
  last: {ctg-fhr-uc-4hz: 30min}  # The window of DeepCTG 1.0.
agent:
  statement: >-
    This baby is about to be born. From the pregnancy, and from the last 30 minutes of the fetal heart rate and the
    contractions, judge the risk of acidosis.
