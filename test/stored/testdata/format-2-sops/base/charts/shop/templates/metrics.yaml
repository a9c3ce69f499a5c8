{{- if .Values.metrics }}
apiVersion: v1
kind: Secret
metadata: {name: metrics, namespace: shop}
data:
  password: {{ randAlphaNum 20 | b64enc }}
{{- end }}
