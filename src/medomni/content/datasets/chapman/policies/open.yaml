access: open
license: {id: CC-BY-4.0}
routes: {local: allow, cloud: allow}
publish: {aggregate_scores: allow, id_lists: allow, labels: allow, per_record_derived: allow, samples: allow}
use: {commercial: true}
attribution: >-
  Zheng J et al., Sci Data 7:48 (2020) and Sci Rep 10:2898 (2020). ECG arrhythmia database (version 1.0.0). PhysioNet.
  Goldberger AL et al., Circulation 101(23):e215-e220 (2000).
sources: [https://physionet.org/content/ecg-arrhythmia/1.0.0/]
