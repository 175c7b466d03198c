name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      # The last is the default; Harbor's tests need the 3.12.
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.12
            3.11
      - name: Let the sandbox make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test
