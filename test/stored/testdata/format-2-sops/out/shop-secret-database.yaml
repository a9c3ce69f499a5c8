apiVersion: v1
data:
  password: ENC[AES256_GCM,data:BFTDbd8FD840Qf/NpuO8K5aGC8p4DT6/ICxlMr2V4SE=,iv:AE/L+YHtqY1WmAFKKuMUIMknxzjw8BudApmtzqjxZvo=,tag:ff5cLY0VcL1FD89ClnLZGQ==,type:str]
kind: Secret
metadata:
  name: database
  namespace: shop
sops:
  age:
  - enc: |
      -----BEGIN AGE ENCRYPTED FILE-----
      YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBxZGVQay83dWJvMmZwS25H
      eTJScXRPZHBzKzAxYlhEL3RlckpoNUxsUDBZCkFNQkZOY2FnbWU2N3AzZzg4azNt
      ZG4zMytCOTUxYk9wcHJ6STJwTDFHMGsKLS0tIEFtYUNVclNRb1JqM1JMaWY3VlEx
      SnNCQmpjT0k0Z3lJVE1vL1BEV29sSUUKu9SnAhOUCnELX5dJLNSs2+uUzqh9Vaoz
      SlVkYelimk13+m5vA449G2w4cMa+E45moh2Kvp1U0ZZz4PN3QbJ5Ag==
      -----END AGE ENCRYPTED FILE-----
    recipient: age1kk58yk5px9c2ggchuhfw4m046nl2en62aalq2tjr8pfelqu4ay3s39892l
  encrypted_regex: ^(data|stringData)$
  lastmodified: "2026-12-25T10:51:20Z"
  mac: ENC[AES256_GCM,data:zBENN2aVi0oIZMWfdGH5HTiQOuDHm/Z/gp36K9dZYbe4wkPsmFA+pAP7NGUlOd/+DdDO9kqc9sCIL0+qNHT18Il6wGUQ5peVpFn5pbOQf1h1sWRJJXiC9JwkwI97B5HIavRPDbfSgs4sTX6ueyd5imTWtZzc3SrsUnDp6Juz8yI=,iv:H1PNewwkX0BwJ5w/A8UYEEWFPhdrqw2dkS1MCaZW7HM=,tag:eR9qb///fNYRnVUR7ebfLA==,type:str]
  version: 3.9.0
