apiVersion: v1
data:
  password: ENC[AES256_GCM,data:/DJuFzQeCHYtHJxTu2wD/0h7UjRDIp12jmAJlg==,iv:6uva3N02svaIVUG/tXAkONSeGlkWqFijMcgXHMRl8nE=,tag:6CyGTiv0Qh1Nm1nIuvaF2A==,type:str]
kind: Secret
metadata:
  name: metrics
  namespace: shop
sops:
  age:
  - enc: |
      -----BEGIN AGE ENCRYPTED FILE-----
      YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBSL2VyN2toeU83WndYdHJS
      T0t6ZjEyNmppbTB5Ly9JYjl6Q3NkM0VSQzNnCjlHUnRzNkhTSDZlV2ZOdHZ3WHJO
      VSthN2JVOWo3Z1BDR0VDaG9DWGRUbUkKLS0tIGtZa0xGWUhMTmRLVFdmajFNRFBz
      RnZsOTBpdVR3U1ZyeDdYaE9KaWl6WGcKe33XIRmlLRIJ/vOzSW2CmIaUt5DSap1A
      zn4XDL1cGmuNgjGi28GKOgkWyfpRnBlF+2h6W1ISO+ID7CSLPX+UPA==
      -----END AGE ENCRYPTED FILE-----
    recipient: age1kk58yk5px9c2ggchuhfw4m046nl2en62aalq2tjr8pfelqu4ay3s39892l
  encrypted_regex: ^(data|stringData)$
  lastmodified: "2026-12-25T10:51:20Z"
  mac: ENC[AES256_GCM,data:GWGSdXYrM1uNYLbkP10r3Go91Y4sZI+DAGCBgKTtZkIBcZE1JUWM9xLq0KL02LC3JGmrml30Rl27+0AwNT7Xy3I1snqb9Hc5GkTl3873LAHwtAfVpPijtARofqFWkIVqIByHvmoSHj2TZyJBAImltjMOmivYJjmwXhKtyrQBWBk=,iv:R7m+Hhq9ahDcfqoX/wg1G0cpMgrpW1ijqll1BV7DEr8=,tag:4w4zi+fKtzI6w1PIG7021Q==,type:str]
  version: 3.9.0
