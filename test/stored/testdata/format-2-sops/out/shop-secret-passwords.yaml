apiVersion: v1
data:
  admin: ENC[AES256_GCM,data:jaq1PqfBHMC0I0oNvnTkKtkByX0gufwDu2p5Aw==,iv:0qmV6OZ4fRAUEBojSEfgNKKiHVuwhb/BVGtc7SwKdBc=,tag:a+ttA2d1sxhJOA6P1NX9Zg==,type:str]
  cut: ENC[AES256_GCM,data:rslDWTB1gdpJcGtDpZgw7LECNzmw7LUX,iv:W5MJUYx7TtIH4Ve/FzF2lhIXPMy7zc9dCnCUV43EKg8=,tag:UNjC148avsL0v8uqZmzJcg==,type:str]
  encoded: ENC[AES256_GCM,data:e1q1c8BEWB/DYEhUAV3wyHFxMIvQoWL/2sEOMQMU0s8=,iv:FxoyrRgbmD2Zh8TGm1gjD3SNz6Uebgfju0lbM6BMxKo=,tag:07JulzVi0YD4r5xcbPXeaw==,type:str]
  hashed: ENC[AES256_GCM,data:4SkoBCnZNzDFqVT7FD5ymfXFaPNiyaDxN9FVH1nKd3+e1qkZj9NppWTDmQj/2RjPAq4UqBv9v8bvB+PBHFdYTgnfWvoROVf1qqmTedk/1R6+ynLF5uHwkQ==,iv:LqIaSwu8U4D+rH1oWXIK9d1uapPf817vu3qa9MkufFM=,tag:rogQSokoD5vDOurehG39tA==,type:str]
  htpasswd: ENC[AES256_GCM,data:kcSD2MwbL6yb68sHCT2URxI7ZV81yqT2E7OCVrOT3dk+Jty/Dyp/Q1vpv9UXOG9CqW/Kn42qIPwwasLgxSGjbQKPd9VLUXogCLsTWAIwZKF3kAzcQu89sQ==,iv:Jf7aEo8yk3ibdqBbktsHBIRAsfMHhZTRWkLQJo8GZZk=,tag:XipACyvmV+psXOGje3ElWw==,type:str]
  shuffled: ENC[AES256_GCM,data:ERGwW6ZvP2greo3OceM6Dt1ZcX4vyDXd,iv:AkHREwpRdSC5sgR2wZfn1inrllUzBkZkVBuRRB1WUY8=,tag:aRChopJ+ZFjitUi5n0ICow==,type:str]
  token: ENC[AES256_GCM,data:roQ9vgMsmAxX8Xg047OTyBPjyZ+oXm8A9I2Zgw==,iv:kF8GYwvybFJkno05vgeq1DdwM54QJTIOJX+MwbCUv/M=,tag:zFXTvoAUfQyLKYxKvJIpdA==,type:str]
  upper: ENC[AES256_GCM,data:SXZuAmuuPzetPaHhczrM9fS6vvKj1uD0,iv:uh+owg1D6JSeHdvz4h/xqa6v1jFITQ9zCo4sl8Slaa0=,tag:QlW/s94Xo8XYJGiRBnAp+g==,type:str]
kind: Secret
metadata:
  name: passwords
  namespace: shop
sops:
  age:
  - enc: |
      -----BEGIN AGE ENCRYPTED FILE-----
      YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBHelhNM2FZeXdlYm9vKys5
      ck5ZUUpuWHp0N0RvT1FDcXllZVNwcDZnL0FFCkROT0dNRTFDaUNwUm9LYXhwckFT
      UjVGbnVuaFVUNHBIQ1k0ekhua0VlZDgKLS0tIHpFNXJnQkl0RDFPQjh0WlNrS3FX
      eEx5TkoyeUdNWlF5YVN6YlkvbVM1alkKtasYTzvrIO7CgfN1bM2XLn6RpShwbn3X
      H/thS7/sppJM9kjRggwx/tZL+O/4QbekNugsx/zYFuP2AsuYl1xkMw==
      -----END AGE ENCRYPTED FILE-----
    recipient: age1kk58yk5px9c2ggchuhfw4m046nl2en62aalq2tjr8pfelqu4ay3s39892l
  encrypted_regex: ^(data|stringData)$
  lastmodified: "2026-12-25T10:51:20Z"
  mac: ENC[AES256_GCM,data:QaI7tXG90YGiIzVm527JL/zM9Z/8/fmEySzqRhX02ArZinlC8lM2TirAax4ajWCF3vtPT/Z3a8ban9oZk5s6ehTaDtdT7w4McBKrkHuLPBasYxy1gmy1pDT4B1VrdWk/HNzl022SQ988HrqKoNyt4U/3MvbH3RGfhKmJmGscGZg=,iv:MuMDNY1MMnOa3Sp2Z/XPtcy0bFepbPH0BswVMinnTW8=,tag:hdbz1mIpJNBSyQh0rqir4A==,type:str]
  version: 3.9.0
