apiVersion: v1
kind: ConfigMap
metadata: {name: tuning, namespace: shop}
data: {region: north, size: large}
