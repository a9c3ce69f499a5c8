image: registry.example.com/shop/web
host: shop.example.com
# Used where the cluster has no ConfigMap platform/sizing.
replicas: 1
