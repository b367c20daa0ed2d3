version: 2
models:
  - name: people
    columns:
      - {name: email, data_tests: [not_null]}
      - {name: country, data_tests: [not_null]}
    data_tests:
      - unique: {name: emails_differ, arguments: {column_name: lower(email)}}
    versions:
      - v: 1
        data_tests: []
        columns: [{include: all, exclude: [country]}]
      - v: 2
  - name: orders
    columns:
      - name: id
        data_tests:
          - unique
          - not_null
          - unique: {name: few_repeated_ids, config: {error_if: ">2", warn_if: ">= 2"}}
          - unique: {name: paid_ids_differ, config: {where: "status = 'paid'"}}
          - not_null: {name: switched_off, config: {enabled: false}}
          - dbt_expectations.expect_column_values_to_be_unique: {name: e_unique}
      - name: status
        data_tests:
          - accepted_values: {name: known_status, arguments: {values: [placed, paid, sent]}}
          - name: few_odd_states
            test_name: accepted_values
            values: [placed, paid, sent]
            error_if: "> 1"
          - dbt_utils.not_accepted_values: {name: u_not_accepted, values: [lost, PAID]}
          - dbt_utils.not_empty_string: {name: u_not_empty}
          - dbt_utils.not_constant: {name: u_not_constant}
          - dbt_utils.expression_is_true: {name: u_column_expression, expression: "in ({{ var('states') }})"}
          - dbt_expectations.expect_column_values_to_be_in_set: {name: e_in_set, value_set: [placed, paid, sent]}
          - dbt_expectations.expect_column_values_to_not_be_in_set: {name: e_not_in_set, value_set: [lost]}
          - dbt_expectations.expect_column_distinct_count_to_equal: {name: e_distinct, value: 3}
      - name: priority
        data_tests:
          - accepted_values: {name: known_priority, values: [1, 2, 3], quote: False}
          - dbt_utils.at_least_one: {name: u_at_least_one}
      - name: customer_id
        data_tests:
          - relationships: {name: known_customer, arguments: {to: "ref('people')", field: id}}
          - relationships:
              name: few_orphans
              to: source('raw', 'customers')
              field: id
              config: {severity: warn, warn_if: ">2", where: amount > 0}
          - not_null: {name: few_without_customer, config: {warn_if: ">0", error_if: ">2"}}
          - dbt_utils.relationships_where:
              name: u_relationships_where
              to: ref('stg_customers')
              field: id
              from_condition: status = 'sent'
              to_condition: country is not null
          - dbt_utils.not_null_proportion: {name: u_proportion, at_least: 0.95}
          - dbt_expectations.expect_column_values_to_not_be_null: {name: e_not_null, row_condition: "status = 'paid'"}
      - name: amount
        data_tests:
          - dbt_utils.accepted_range: {name: u_range, min_value: 0, max_value: "{{ var('most') }}"}
          - dbt_utils.accepted_range: {name: u_open_range, min_value: 0, inclusive: false}
          - dbt_expectations.expect_column_values_to_be_between: {name: e_between, max_value: 1000, strictly: true}
          - dbt_expectations.expect_column_max_to_be_between: {name: e_max, max_value: 1000, strictly: true}
          - dbt_expectations.expect_column_mean_to_be_between:
              {name: e_mean, min_value: 10, max_value: 80, group_by: [priority]}
      - name: sku
        data_tests:
          - dbt_expectations.expect_column_values_to_match_regex: {name: e_regex, regex: '^SKU-\d+$'}
          - dbt_expectations.expect_column_value_lengths_to_be_between: {name: e_lengths, min_value: 5, max_value: 6}
    data_tests:
      - dbt_utils.unique_combination_of_columns: {name: u_combination, combination_of_columns: [customer_id, sku]}
      - dbt_utils.expression_is_true: {name: u_expression, expression: amount >= paid, where: "status != 'lost'"}
      - dbt_utils.equal_rowcount: {name: u_rowcount, compare_model: "source('raw', 'customers')"}
      - dbt_utils.recency: {name: u_recency, field: loaded_at, datepart: day, interval: 1}
      - dbt_expectations.expect_table_row_count_to_be_between: {name: e_rows, min_value: 40, max_value: 40}
      - dbt_expectations.expect_column_pair_values_A_to_be_greater_than_B:
          {name: e_pair, column_A: amount, column_B: paid, or_equal: true}
      - dbt_expectations.expect_compound_columns_to_be_unique:
          {name: e_compound, column_list: [customer_id, sku], ignore_row_if: any_value_is_missing}
