access: open
license: {id: ODbL-1.0}
routes: {local: allow, cloud: allow}
publish: {aggregate_scores: allow, id_lists: allow, labels: allow, per_record_derived: allow, samples: allow}
use: {commercial: true, restriction: A derived database must carry the same licence.}
attribution: >-
  Johnson A, Bulgarelli L, Pollard T, Horng S, Celi LA, Mark R (2023).
  MIMIC-IV Clinical Database Demo (version 2.2). PhysioNet. doi:10.13026/dp1f-ex47
sources: [https://physionet.org/content/mimic-iv-demo/2.2/]
