modules:
  core:
    url: https://physionet.org/files/mimiciv/3.1/
    <<: &credentialed
      how: Needs a credentialed PhysioNet account that has signed this module's agreement.
      credentialed: true
    also: [CHANGELOG.txt]
  ed: {url: "https://physionet.org/files/mimic-iv-ed/2.2/", <<: *credentialed}
  note: {url: "https://physionet.org/files/mimic-iv-note/2.2/", <<: *credentialed}
  cxr:
    url: https://physionet.org/files/mimic-cxr-jpg/2.1.0/
    <<: *credentialed
    listings: {radiographs: SHA256SUMS.txt}
  ecg:
    url: https://physionet.org/files/mimic-iv-ecg/1.0/
    how: Open to all.
    listings: {ecgs: SHA256SUMS.txt}
  wdb:
    url: https://physionet.org/files/mimic4wdb/0.1.0/
    how: Open to all.
    listings: {bedside: SHA256SUMS.txt, bedside_numerics: SHA256SUMS.txt}
