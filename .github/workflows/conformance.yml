# The gate, on the reference broker. docs/ci-gate.md shows the same for another repository.
name: conformance

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        topology: [lease-db, db-lock, shared-file, pure-master-slave]
    steps:
      - uses: actions/checkout@v5
      - uses: ./
        with:
          topology: ${{ matrix.topology }}
          artifact-name: onemaster-${{ matrix.topology }}
