{# Not the package, which only dbt's hub serves: what each of its tests means, as the rows that fail. #}
{% test accepted_range(model, column_name, min_value=none, max_value=none, inclusive=true) %}
  from {{ model }} where false
  {% if min_value is not none %} or {{ column_name }} {{ '<' if inclusive else '<=' }} {{ min_value }} {% endif %}
  {% if max_value is not none %} or {{ column_name }} {{ '>' if inclusive else '>=' }} {{ max_value }} {% endif %}
{% endtest %}
{% test at_least_one(model, column_name) %} select 1 from {{ model }} having count({{ column_name }}) = 0 {% endtest %}
{% test equal_rowcount(model, compare_model) %}
  select 1 from {{ model }} having count(*) != (select count(*) from {{ compare_model }})
{% endtest %}
{% test expression_is_true(model, expression, column_name='') %}
  from {{ model }} where not ({{ column_name }} {{ expression }})
{% endtest %}
{% test not_accepted_values(model, column_name, values) %}
  select distinct {{ column_name }} from {{ model }} where list_contains({{ values }}, {{ column_name }})
{% endtest %}
{% test not_constant(model, column_name) %}
  select 1 from {{ model }} having count(distinct {{ column_name }}) = 1
{% endtest %}
{% test not_empty_string(model, column_name) %} from {{ model }} where trim({{ column_name }}) = '' {% endtest %}
{% test not_null_proportion(model, column_name, at_least) %}
  select 1 from {{ model }} having count({{ column_name }}) / count(*) < {{ at_least }}
{% endtest %}
{% test recency(model, field, datepart, interval) %}
  select 1 from {{ model }} having max({{ field }}) < now() - interval {{ interval }} {{ datepart }}
{% endtest %}
{% test relationships_where(model, column_name, to, field, from_condition, to_condition) %}
  from (select {{ column_name }} as k from {{ model }} where k is not null and {{ from_condition }})
  anti join (select {{ field }} as k from {{ to }} where {{ to_condition }}) using (k)
{% endtest %}
{% test unique_combination_of_columns(model, combination_of_columns) %}
  select 1 from {{ model }} group by {{ combination_of_columns | join(', ') }} having count(*) > 1
{% endtest %}
