# The publisher's page says CC BY 4.0, and its LICENSE.txt says ODbL 1.0. This follows the stricter.
access: open
license: {id: ODbL-1.0}
routes: {local: allow, cloud: allow}
publish: {aggregate_scores: allow, id_lists: allow, labels: allow, per_record_derived: allow, samples: allow}
use: {commercial: true, restriction: A derived database must carry the same licence.}
attribution: >-
  Reyna MA et al., Critical Care Medicine 48:210-217 (2020). PhysioNet/CinC Challenge 2019 (version 1.0.0).
  Goldberger AL et al., Circulation 101(23):e215-e220 (2000).
sources: [https://physionet.org/content/challenge-2019/1.0.0/]
