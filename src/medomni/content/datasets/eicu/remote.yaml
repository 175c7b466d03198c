modules:
  core:
    url: https://physionet.org/files/eicu-crd/2.0/
    how: Needs a credentialed PhysioNet account that has signed this dataset's agreement.
    credentialed: true
    also: [LICENSE.txt]
