apiVersion: v1
data:
  admin: UnRTbjZjRWdld3ZCNjVkQUFhazA=
  cut: bFlHQkRzMFpYS2ZEZWg0bQ==
  encoded: ZHpJd1ZFUXlZM1Z1UWpsRmJVVkxWV1F6
  hashed: ZjUyNTgyY2ExOGU1OTNiNTBmNjI0MWVmNDBlM2M5ZjViZWY4MDhiMWM4ODI3Nzk2MGRkZTc2NzNkNGVjNWJkZA==
  htpasswd: YWRtaW46JDJhJDEwJDJlclFmNmFZMXMvWi9XZnpzOHhuRE9HTEhvbmUudy5NUWJ2STRwQS9uYlpPZzJUL3hvQjlL
  shuffled: WlYzNmhndDE4blN6dGtLdExo
  token: dG9rZW4tb2YtdGhlLXNhbXBsZQ==
  upper: UVdTWEhNTEpURFRIUE5HTQ==
kind: Secret
metadata:
  name: passwords
  namespace: shop
