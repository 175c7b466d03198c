access: open
license: {id: CC-BY-4.0}
routes: {local: allow, cloud: allow}
publish: {aggregate_scores: allow, id_lists: allow, labels: allow, per_record_derived: allow, samples: allow}
use: {commercial: true}
attribution: >-
  Wagner P et al., Sci Data 7:154 (2020). PTB-XL. PhysioNet.
  Goldberger AL et al., Circulation 101(23):e215-e220 (2000).
sources: [https://physionet.org/content/ptb-xl/1.0.3/]
