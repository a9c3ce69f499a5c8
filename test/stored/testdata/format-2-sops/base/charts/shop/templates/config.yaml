apiVersion: v1
kind: Secret
metadata: {name: config, namespace: shop}
stringData:
  shop.ini: |
    [database]
    password = {{ randAlphaNum 16 }}
    [cache]
    password = {{ randAlphaNum 16 }}
    url = redis://shop:{{ randAlphaNum 16 }}@cache:6379
