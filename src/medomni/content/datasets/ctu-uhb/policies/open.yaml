access: open
license: {id: ODC-By-1.0}
routes: {local: allow, cloud: allow}
publish: {aggregate_scores: allow, id_lists: allow, labels: allow, per_record_derived: allow, samples: allow}
use: {commercial: true}
attribution: >-
  Chudacek V et al., BMC Pregnancy Childbirth 14:16 (2014). CTU-UHB (version 1.0.0). PhysioNet.
  Goldberger AL et al., Circulation 101(23):e215-e220 (2000).
sources: [https://physionet.org/content/ctu-uhb-ctgdb/1.0.0/]
