# For GitHub Actions: save it as .github/workflows/data.yaml, with rowbell.yaml at the repository's root.
name: Data gate
on:
  schedule: [{cron: "0 6 * * *"}]
  workflow_dispatch:
permissions: {contents: read}
concurrency: rowbell  # two runs at once would each save a state that lacks the other's points

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$PACKAGE"
        env:
          PACKAGE: ${{ vars.ROWBELL_PACKAGE }}  # the URL of a wheel, or git+URL
      - uses: actions/cache/restore@v4
        with:
          path: .rowbell
          key: rowbell-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rowbell-
      # With --strict, a lost state fails the gate, where its checks would otherwise go back to learning.
      - name: Scan
        run: rowbell scan --strict --format junit > rowbell.xml
        env:
          DATABASE_URL: ${{ secrets.DATABASE_URL }}
      - uses: actions/cache/save@v4
        if: always()  # a failed run has points and anomalies too
        with:
          path: .rowbell
          key: rowbell-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: rowbell, path: rowbell.xml}
