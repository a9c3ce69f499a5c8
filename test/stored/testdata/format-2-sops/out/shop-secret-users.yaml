apiVersion: v1
data:
  users.json: ENC[AES256_GCM,data:gqdMd1sZzBT3uwpKZ2K6TIq89iLC68beM9WYpy30y5HmMNSzpFl81M98dPzSsEDWjqlabJ/vq3i443Wpx6HPAuxEhysST7Rd4j0t+YSirH2/08PuwAb+Z0sN5rv+YBCNgi1oOikOzMsnzRlXbW708NhpzuDrvvd5evdIOuCzga3R4uVw,iv:t33h5hW9qmtiWIfU8zHKCLSwZSAKa/4N3aNrDF+3+BY=,tag:P03W/01exUheBfJLQMbMpQ==,type:str]
kind: Secret
metadata:
  name: users
  namespace: shop
sops:
  age:
  - enc: |
      -----BEGIN AGE ENCRYPTED FILE-----
      YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBOQUFKQWg5bk1LSXJCMmty
      OEU3RTJQOTc0ajNkZkZKN2g5TnJmYS9LWG5ZCmx6MHBySDVNcHBMSmIxN2o0RnJh
      TWxXdTI3NFZLcVBiU1pDakFPTE1mM3MKLS0tIDBISmVld09vVVU4UWxrME1Pank1
      Y3BlZ3NSTnVWQjJVQ250bFlDUlBYV0kKq3oIRl2xvaRH4CaVn/R5CwYbT3t4+qY/
      mE38EEjZRiubDJJXYhFnQvCmd6mD2XKu9gcxpJBSH8ythRr/kjpqyg==
      -----END AGE ENCRYPTED FILE-----
    recipient: age1kk58yk5px9c2ggchuhfw4m046nl2en62aalq2tjr8pfelqu4ay3s39892l
  encrypted_regex: ^(data|stringData)$
  lastmodified: "2026-12-25T10:51:20Z"
  mac: ENC[AES256_GCM,data:p9I9//0EjY0h01LTDGyjuDchXT0Kqh7+oEn/VFH0i/5jeo4rCz6+3lnZ8+89q3ANkxAEv5srRxQ9RDZzK/n9vsjFvOQ3+d+9JxBiIY1JBS/AduWAbmx5OCBZbI99ee12LDRGLH5MsU4gUGrAKBuEB6Ty9fYVOCu/B/QJS5dn9vM=,iv:hlbYF59zWm+ORKsvd50v72MbO+RPgy7HDc6j6Zx7hXI=,tag:GiLuVQjYV2RjT/5Xp0GFFQ==,type:str]
  version: 3.9.0
