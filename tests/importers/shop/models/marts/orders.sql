{# {{ config(alias='not_this') }} #}
{{ config(alias='fct_orders', tags=['daily']) }}
select * from {{ ref('stg_orders') }}
