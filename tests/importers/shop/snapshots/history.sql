{% snapshot customers_then %}
{{ config(target_schema='history', unique_key='id', strategy='check', check_cols='all') }}
select * from {{ source('raw', 'customers') }}
{% endsnapshot %}
