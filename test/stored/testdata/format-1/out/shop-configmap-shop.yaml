apiVersion: v1
data:
  id: cd683e95-81e1-4573-a51c-d360638257ea
  region: north
  settings: '{"colour":"blue","size":"large","tier":"gold"}'
  shard: "865792"
  since: 2026-12-25T07:01
kind: ConfigMap
metadata:
  name: shop
  namespace: shop
