access: open
license: {id: CC-BY-4.0}
routes: {local: allow, cloud: allow}
publish: {aggregate_scores: allow, id_lists: allow, labels: allow, per_record_derived: allow, samples: allow}
use: {commercial: true}
attribution: Lee HC et al., Sci Data 9:279 (2022). VitalDB (version 1.0.0). PhysioNet. doi:10.13026/czw8-9p62
sources: [https://physionet.org/content/vitaldb/1.0.0/]
