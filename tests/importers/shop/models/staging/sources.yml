version: 2
sources:
  - name: raw
    schema: landing
    loaded_at_field: loaded_at
    freshness:
      warn_after: {count: 12, period: hour}
      error_after: {count: 2, period: day}
    tables:
      - name: orders
        identifier: raw_orders
        config:
          freshness: {warn_after: {count: 90, period: minute}, filter: "status = 'paid'"}
        columns:
          - {name: id, tests: [unique]}
      - name: customers
      - name: never_loaded
        freshness: null
models:
  - name: stg_customers
    columns:
      - name: id
        tests: [unique, not_null, is_even]
      - name: Full Name
        quote: true
        tests:
          - not_null: {name: full_name_is_there, severity: error}
      - name: country
        tests:
          - relationships: {name: country_is_known, to: ref('countries'), field: code}
  - name: stg_orders
    columns:
      - {name: id, tests: [not_null]}
snapshots:
  - name: customers_then
    columns:
      - {name: email, tests: [not_null]}
