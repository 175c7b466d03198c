access: open
license: {id: ODC-By-1.0}
routes: {local: allow, cloud: allow}
publish: {aggregate_scores: allow, id_lists: allow, labels: allow, per_record_derived: allow, samples: allow}
use: {commercial: true}
attribution: >-
  Silva I et al., Computing in Cardiology 39:245-248 (2012). PhysioNet/CinC Challenge 2012 (version 1.0.0).
  Goldberger AL et al., Circulation 101(23):e215-e220 (2000).
sources: [https://physionet.org/content/challenge-2012/1.0.0/]
