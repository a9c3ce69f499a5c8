apiVersion: v1
kind: Secret
metadata:
  name: config
  namespace: shop
stringData:
  shop.ini: |
    [database]
    password = iYnKs4mXtue3O4os
    [cache]
    password = YiKWpHZV336o07SZ
    url = redis://shop:irHzvIfetf06Q99X@cache:6379
