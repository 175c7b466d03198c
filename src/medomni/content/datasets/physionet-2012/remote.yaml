modules:
  core:
    url: https://physionet.org/files/challenge-2012/1.0.0/
    how: Open to all. Unpack each archive where it lands.
    parts:
      records: [set-a.tar.gz, set-b.tar.gz, set-c.tar.gz]
      outcomes: [Outcomes-a.txt, Outcomes-b.txt, Outcomes-c.txt]
