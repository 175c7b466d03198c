access: open
license: {id: ODbL-1.0}
routes: {local: allow, cloud: allow}
publish: {aggregate_scores: allow, id_lists: allow, labels: allow, per_record_derived: allow, samples: allow}
use: {commercial: true, restriction: A derived database must carry the same licence.}
attribution: >-
  Pollard TJ et al., Scientific Data 5:180178 (2018). eICU Collaborative Research Database Demo (version 2.0.1).
  Goldberger AL et al., Circulation 101(23):e215-e220 (2000).
sources: [https://physionet.org/content/eicu-crd-demo/2.0.1/]
