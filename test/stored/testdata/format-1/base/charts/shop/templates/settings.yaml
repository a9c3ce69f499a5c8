apiVersion: v1
kind: ConfigMap
metadata: {name: shop, namespace: shop}
data:
  id: {{ uuidv4 }}
  since: {{ now | date "2006-01-02T15:04" | quote }}
  shard: {{ randInt 0 1000000 | quote }}
  settings: {{ pick .Values "tier" "size" "colour" | toJson | quote }}
  region: {{ (lookup "v1" "ConfigMap" "shop" "tuning").data.region }}
