{{- $admin := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: {name: passwords, namespace: shop}
data:
  admin: {{ $admin | b64enc }}
  htpasswd: {{ htpasswd "admin" $admin | b64enc }}
  cut: {{ randAlphaNum 64 | trunc (int .Values.length) | b64enc }}
  upper: {{ randAlpha 16 | upper | b64enc }}
  hashed: {{ randAlphaNum 24 | sha256sum | b64enc }}
  encoded: {{ randAlphaNum 18 | b64enc | b64enc }}
  shuffled: {{ print (randAlpha 8) (randNumeric 4) (randAlphaNum 6) | shuffle | b64enc }}
  token: {{ .Values.token | b64enc | quote }}
