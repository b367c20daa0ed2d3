name: shop
profile: shop
packages-install-path: stand_ins
flags: {send_anonymous_usage_stats: false}
vars: {most: 1000, states: "'placed', 'paid', 'sent'"}
models:
  shop:
    marts: {+schema: marts}
seeds:
  +schema: lists
data_tests:
  shop:
    staging: {+severity: warn}
