secrets:
  policy: sops
  recipients: [age1kk58yk5px9c2ggchuhfw4m046nl2en62aalq2tjr8pfelqu4ay3s39892l]
