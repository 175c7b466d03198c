version: "1.0"
anchor: {event: CONCEPT//icu_admission, plus: 24h}
require:
  - definition: adult_in_intensive_care
  - {name: has APACHE's prediction, exists: {codes: &apache APACHE//IVa//predictedhospitalmortality}}
scores: [oasis, oasis_risk]
select: {n: all, one_per_person: false}
split: {by: region}
attributes:
  apache: {codes: *apache, take: value}
  region: {codes: SITE//*, take: description}
