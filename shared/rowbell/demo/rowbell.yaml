# A web shop's tables. Try changing a check, then run `rowbell scan`.
sources:
  shop:
    files:
      orders: data/orders.parquet
      customers: data/customers.csv
      balances: data/balances.csv

tables:
  - source: shop
    table: orders
    time: created_at
    owner: data-platform
    explain: true
    checks:
      # A fixed limit must let Sundays through, so it is blind on other days.
      - {name: enough orders, metric: row_count, bucket: day, expect: {min: 150}}
      # With no `expect`, the band is learned.
      - {name: orders per day, metric: row_count, bucket: day, severity: critical}
      - {name: average amount, metric: avg, column: amount, bucket: day, group_by: [region]}
      - {name: fresh, metric: freshness, expect: {max: 12}}
      - {name: has a customer, rule: not_null, column: customer_id, lookback: 1d}
      - {name: known status, rule: accepted_values, column: status, values: [paid, shipped, returned], lookback: 1d}
      - {name: same columns, metric: schema_changes}

  - source: shop
    table: customers
    owner: growth
    checks:
      - {name: unique ids, rule: unique, column: id, severity: critical}
      - {name: valid e-mail, rule: format, column: email, format: email, unit: percent, expect: {max: 1}}

  - source: shop
    table: balances
    owner: finance
    checks:
      - name: main balance
        metric: value
        column: balance
        where: account = 'main'
        expect: {percent_change: {min: -20, max: 50}}
