{{- $users := list }}
{{- range .Values.users }}
{{- $users = append $users (dict "username" . "password" (randAlphaNum 16)) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {name: users, namespace: shop}
data:
  users.json: {{ toJson $users | b64enc }}
