# Copy to .github/workflows/. It assumes that `pip install .` brings your plugin and deconarena,
# and that `deconarena gate runs/ci --baseline leaderboard.parquet --update` made the baseline.
name: leaderboard
on: [push, pull_request]
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/cache@v4
        with:
          path: ~/.cache/deconarena
          key: deconarena-data
      - run: pip install .
      # A failed job exits with 1; the gate reports it, so carry on.
      - run: deconarena run suite.toml --seeds 3 --out runs/ci || [ $? = 1 ]
      - run: deconarena gate runs/ci --baseline leaderboard.parquet
      - if: always()
        run: cat runs/ci/gate.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: gate
          path: |
            runs/ci/gate.xml
            runs/ci/leaderboard.parquet
