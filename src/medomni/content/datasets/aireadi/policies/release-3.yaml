access: credentialed
license: {id: AI-READI Data License Agreement v2.0}
routes: {local: allow, cloud: conditional}
route_conditions:
  cloud:
    - The provider and your institution have a HIPAA business associate agreement.
    - The provider does not train on the data.
publish: {aggregate_scores: allow, samples: conditional}  # A small sample, in a paper.
use: {commercial: true, restriction: Research on type 2 diabetes only.}
attribution: AI-READI Consortium, FAIRhub, doi:10.60775/fairhub.3; and Nature Metabolism, doi:10.1038/s42255-024-01165-x
sources: [https://doi.org/10.60775/fairhub.3, https://doi.org/10.5281/zenodo.17555036]
