access: credentialed
license: {id: BDSP Credentialed Health Data License 1.5.0}
routes: {local: allow, cloud: deny}  # The data use agreement asks for BDSP's written approval.
publish: {aggregate_scores: allow}
use: {commercial: false, restriction: Non-commercial research only.}
attribution: The Human Sleep Project, Brain Data Science Platform.
sources: [https://bdsp.io/]
