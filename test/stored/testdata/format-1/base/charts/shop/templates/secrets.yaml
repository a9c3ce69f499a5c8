{{- $ca := genCA "shop" 36500 }}
{{- $cert := genSignedCert "shop" nil (list "shop.example.com") 36500 $ca }}
{{- $admin := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: {name: shop, namespace: shop}
stringData:
  admin: {{ $admin | quote }}
  htpasswd: {{ htpasswd "admin" $admin | quote }}
  token: {{ .Values.token | quote }}
  key: {{ genPrivateKey "ed25519" | quote }}
  tls.crt: {{ $cert.Cert | quote }}
  tls.key: {{ $cert.Key | quote }}
  {{- range .Values.users }}
  {{ .name }}: {{ include "shop.password" . | quote }}
  {{- end }}
---
apiVersion: v1
kind: Secret
metadata: {name: open, namespace: shop}
stringData:
  salt: {{ tpl "{{ randBytes 9 }}" . | quote }}
