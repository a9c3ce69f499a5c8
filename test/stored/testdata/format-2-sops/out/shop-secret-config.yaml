apiVersion: v1
kind: Secret
metadata:
  name: config
  namespace: shop
sops:
  age:
  - enc: |
      -----BEGIN AGE ENCRYPTED FILE-----
      YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB3OTh4cWhVYXltK0lmazdu
      alZHVnhYeWkzNXFoUnFIT01tNkJMeWpmVngwCjRhbkRXb05senREMkRjQld2Qzhq
      UkQvdHdSaEx5bjgrcnYzZHFUcWhiTXMKLS0tIDUrek5nRFE2NE91NnAxYVFabXdm
      UkY3aTJxcUZCbmRTdVp1S29Zdi9Nb00Kac/5gPe+GZCdQWdDE4zUzUIpfxs0oZsq
      tPJgl9WedIzZcWv4W8u9MESE3+yiFmC/6g8eS/+t29vcAjYsCQV2/w==
      -----END AGE ENCRYPTED FILE-----
    recipient: age1kk58yk5px9c2ggchuhfw4m046nl2en62aalq2tjr8pfelqu4ay3s39892l
  encrypted_regex: ^(data|stringData)$
  lastmodified: "2026-12-25T10:51:20Z"
  mac: ENC[AES256_GCM,data:qO70pEzKeM55lDQ9A2j3dRTCoDqGv6KBPMyNDCMtNLqWtXB9DFF+5XvksYU82G3BsmmY0iEPEvFmZ6P80y458bFjBwYKYlpsfJgzfrZgQL3BNOIEHnGv4d8keKiOZt+vpNS94QqDFKN7emLZeK0T17cUTTDTTH1xF6i4+mdFLyU=,iv:Vwco8RGM3PCVmUWIaF5qrftHBAMYCIhJ6eH/xbUvKGA=,tag:GXpWiEGstSOMIyfKc8AsVA==,type:str]
  version: 3.9.0
stringData:
  shop.ini: ENC[AES256_GCM,data:JHGyxBssRjVFgwuj1ZUN/x3YpMEV9p1XoyGXAqQHEYFdgGUeCo+yO0sC1MiG5KW2uQKnhA0edpboyamo4RCBE15u6M1GQdGFDsmN/VNblplwhaqMhIQiC3vJyLKafWxGiUdVjrK+Zfwjsw2HQCSPw4gEjnUEjZN3lBk=,iv:7Q7xIpOVrZuX+fczE6+wBUZbM6ZP+/lBVW5M9DpEHWc=,tag:B0d709Rl+Sc8yaCUIRnORw==,type:str]
