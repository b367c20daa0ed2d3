apiVersion: v3.1.0
kind: DataContract
id: shop
version: 1.0.0
status: active
servers:
  - {server: files, type: local, path: "{object}.csv", format: csv}
  - {server: prod, type: postgres, host: db.example.com, port: 5432, database: shop, schema: sales}
schema:
  - name: customers
    physicalName: people
    properties:
      - {name: id, physicalName: person_id, logicalType: integer, primaryKey: true}
      - {name: zip, logicalType: string, logicalTypeOptions: {minLength: 5, pattern: '^\d+$'}}
  - name: orders
    relationships:
      - {from: [orders.customer, orders.zip], to: [customers.id, customers.zip]}
    quality:
      - {name: rows, metric: rowCount, mustBeBetween: [1, 4]}
      - {name: pairs, metric: duplicateValues, arguments: {properties: [customer, zip]}, mustBe: 0}
      - {type: text, description: Finance has looked at it.}
    properties:
      - {name: id, logicalType: integer, required: true, unique: true}
      - name: customer
        logicalType: integer
        relationships: [{to: customers.id}]
        quality:
          - {name: nulls, metric: nullValues, unit: percent, mustBeLessThan: 25, severity: error}
      - {name: zip, logicalType: string}
      - name: amount
        logicalType: number
        logicalTypeOptions: {exclusiveMinimum: 0, maximum: 100, format: f64}
        quality:
          - name: total
            type: sql
            query: SELECT sum({property}) FROM {object} WHERE id > 0;
            mustBeLessOrEqualTo: 100
            scheduler: cron
            schedule: 0 20 * * *
          - {type: custom, engine: soda, implementation: "type: min"}
      - name: status
        logicalType: string
        quality:
          - {name: valid, metric: invalidValues, arguments: {validValues: [new, NO]}, mustBe: 0}
          - {name: missing, metric: missingValues, arguments: {missingValues: [null, n/a]}, mustBeLessThan: 2}
      - {name: placed_at, logicalType: timestamp}
slaProperties:
  - {property: latency, value: 1, unit: d, element: orders.placed_at}
  - {property: retention, value: 3, unit: y}
