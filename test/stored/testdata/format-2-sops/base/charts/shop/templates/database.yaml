{{- $live := lookup "v1" "Secret" "shop" "database" }}
apiVersion: v1
kind: Secret
metadata: {name: database, namespace: shop}
data:
  password: {{ dig "data" "password" (randAlphaNum 24 | b64enc) $live }}
