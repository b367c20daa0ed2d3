sources:
  shop: {url: "${DATABASE_URL}"}
tables:
  - source: shop
    table: orders
    checks:
      - {rule: unique, column: id}
      - {rule: not_null, column: customer_id}
      # Against the last good run, so that running a failed gate again does not make it pass.
      - {metric: row_count, expect: {percent_change: {min: -10}, versus: last_good}}
