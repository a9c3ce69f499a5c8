apiVersion: bitnami.com/v1alpha1
kind: SealedSecret
metadata:
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
  labels:
    team: shop
  name: db
  namespace: shop
spec:
  encryptedData:
    password: AQBp4d6A2Ik8NmPHHorueBvidrkejMQUrCNPu5li3efkosbW0e/3PVqzwjtBF2Ui0ArOauCrehyGIaer5vFWFH/fmrCnJzmzhOfxseNzyEtzjl4LS3oPIzCoN4UH26Lfyetah01SWf0MZrIqnwC1CQlfypYdms9mCExUersHc3JUhQ4BHuapZDefdhE56A0PpHgNzPaRWyMI4rHFT87bmHyr6nHKV08sfy9B97aXslYqPvgIuAD1FAQ/t/HpgojXLAXRvos1rbw3z6OiHeqlqya0pvzgW4TnYNy2wHj+LRAK8S7cOQMDerMPZgvMa5LddhyEMSO2ItoSnfMfhEkiHVYZBTLjVU2Gaf+aAzC7S+b0x40aVC/VrLQ=
    user: AQB0oA18X9B4x3cmLE8jkKkyquBdUbtr4yx9g5sMgrDfH9QE3y8oQ3oevARxBZlnENpeUQR49gHLJFR5WwrQwbFwk3lAnY/WFf50AG9WUNdVup3H/VV+IRFYnzcu2ynGqwwcZTjASbWruhFxWkcAjg0LZW0BaF0Fnx8HHoVE8Nd2yaAn/Znk18mRtG+jnenuDsLReM7a9kWVEQRq0yRhJlKcPoe5gUaPQG2yp8g53iFew0v/kd7LbP22yFXs6y6HvNZjH39zZ03tse9TC5/yx0NocnRuqrX8TVRBPH6iJ6fGx7lKJA85GK5XjgTYYegNQBPlXUfF3kQQ5+/zje/ikzX6cMs3hKeom6QGfu5z/DTLgTIrDTKL
  template:
    immutable: true
    metadata:
      annotations:
        argocd.argoproj.io/sync-wave: "-1"
        note: mine
        sealedsecrets.bitnami.com/cluster-wide: "true"
      labels:
        team: shop
      name: db
      namespace: shop
    type: Opaque
