access: credentialed
license: {id: PhysioNet Credentialed Health Data License 1.5.0}
routes: {local: allow, cloud: conditional}
route_conditions:
  cloud:
    - You have verified that the provider keeps none of the data.
    - The provider does not train on the data.
    - No person at the provider reviews the data.
publish: {aggregate_scores: allow}
use: {commercial: false, restriction: Scientific research only.}
attribution: Pollard TJ et al., Scientific Data 5:180178 (2018). eICU Collaborative Research Database (version 2.0).
sources: [https://physionet.org/content/eicu-crd/2.0/]
