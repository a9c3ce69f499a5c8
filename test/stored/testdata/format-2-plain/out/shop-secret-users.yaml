apiVersion: v1
data:
  users.json: W3sicGFzc3dvcmQiOiJMbmRWZnVTeXF6ZEs3T2kxIiwidXNlcm5hbWUiOiJhbm4ifSx7InBhc3N3b3JkIjoiU3R4cHNvdmY1SXl1YlFsTiIsInVzZXJuYW1lIjoiYm9iIn1d
kind: Secret
metadata:
  name: users
  namespace: shop
