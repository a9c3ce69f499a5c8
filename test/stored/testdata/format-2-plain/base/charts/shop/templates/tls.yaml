{{- $caKey := genPrivateKey "ecdsa" }}
{{- $ca := genCAWithKey "shop" 36500 $caKey }}
{{- $key := genPrivateKey "ecdsa" }}
{{- $cert := genSignedCertWithKey "shop" nil (list "shop.example.com") 36500 $ca $key }}
apiVersion: v1
kind: Secret
metadata: {name: tls, namespace: shop}
type: kubernetes.io/tls
data:
  ca.crt: {{ $ca.Cert | b64enc }}
  tls.crt: {{ $cert.Cert | b64enc }}
  tls.key: {{ $cert.Key | b64enc }}
