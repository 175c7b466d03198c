access: open
license: {id: ODbL-1.0}
routes: {local: allow, cloud: allow}
publish: {aggregate_scores: allow, id_lists: allow, labels: allow, per_record_derived: allow, samples: allow}
use: {commercial: true, restriction: A derived database must carry the same licence.}
attribution: >-
  Kallfelz M et al. (2021). MIMIC-IV demo data in the OMOP Common Data Model (version 0.9).
  PhysioNet. doi:10.13026/p1f5-7x35
sources: [https://physionet.org/content/mimic-iv-demo-omop/0.9/]
