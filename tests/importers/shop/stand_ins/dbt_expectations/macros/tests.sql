{# Not the package, which only dbt's hub serves: what each of its tests means, as the rows that fail. #}
{% macro outside(model, value, least, most, strictly=false, group_by=none) %}
  from (select {{ value }} as v from {{ model }} {% if group_by %} group by {{ group_by | join(', ') }} {% endif %})
  where false
  {% if least is not none %} or v {{ '<=' if strictly else '<' }} {{ least }} {% endif %}
  {% if most is not none %} or v {{ '>=' if strictly else '>' }} {{ most }} {% endif %}
{% endmacro %}
{% test expect_column_values_to_be_between(model, column_name, max_value, strictly) %}
  {{ dbt_expectations.outside(model, column_name, none, max_value, strictly) }}
{% endtest %}
{% test expect_column_max_to_be_between(model, column_name, max_value, strictly) %}
  {{ dbt_expectations.outside(model, 'max(' ~ column_name ~ ')', none, max_value, strictly) }}
{% endtest %}
{% test expect_column_mean_to_be_between(model, column_name, min_value, max_value, group_by) %}
  {{ dbt_expectations.outside(model, 'avg(' ~ column_name ~ ')', min_value, max_value, false, group_by) }}
{% endtest %}
{% test expect_column_value_lengths_to_be_between(model, column_name, min_value, max_value) %}
  {{ dbt_expectations.outside(model, 'length(' ~ column_name ~ ')', min_value, max_value) }}
{% endtest %}
{% test expect_column_distinct_count_to_equal(model, column_name, value) %}
  {{ dbt_expectations.outside(model, 'count(distinct ' ~ column_name ~ ')', value, value) }}
{% endtest %}
{% test expect_table_row_count_to_be_between(model, min_value, max_value) %}
  {{ dbt_expectations.outside(model, 'count(*)', min_value, max_value) }}
{% endtest %}
{% test expect_column_values_to_be_unique(model, column_name) %}
  select 1 from {{ model }} group by {{ column_name }} having count({{ column_name }}) > 1
{% endtest %}
{% test expect_column_values_to_not_be_null(model, column_name, row_condition) %}
  from {{ model }} where {{ row_condition }} and {{ column_name }} is null
{% endtest %}
{% test expect_column_values_to_be_in_set(model, column_name, value_set) %}
  from {{ model }} anti join (select unnest({{ value_set }}) as v) on v = {{ column_name }}
{% endtest %}
{% test expect_column_values_to_not_be_in_set(model, column_name, value_set) %}
  from {{ model }} semi join (select unnest({{ value_set }}) as v) on v = {{ column_name }}
{% endtest %}
{% test expect_column_values_to_match_regex(model, column_name, regex) %}
  from {{ model }} where not regexp_matches({{ column_name }}, '{{ regex }}')
{% endtest %}
{% test expect_column_pair_values_A_to_be_greater_than_B(model, column_A, column_B, or_equal) %}
  from {{ model }} where {{ column_A }} {{ '<' if or_equal else '<=' }} {{ column_B }}
{% endtest %}
{% test expect_compound_columns_to_be_unique(model, column_list, ignore_row_if) %}
  select 1 from {{ model }} where {{ column_list | join(' is not null and ') }} is not null
  group by {{ column_list | join(', ') }} having count(*) > 1
{% endtest %}
