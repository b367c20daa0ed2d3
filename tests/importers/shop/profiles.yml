shop:
  target: dev
  outputs:
    dev: {type: duckdb, path: "{{ env_var('SHOP_DATABASE', 'shop.duckdb') }}", schema: dev, threads: 1}
