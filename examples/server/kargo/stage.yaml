# A Stage that uses both. Its Warehouse subscribes to the repository and the image.
apiVersion: kargo.akuity.io/v1alpha1
kind: Stage
metadata:
  name: prod
  namespace: shop
spec:
  requestedFreight:
  - origin: {kind: Warehouse, name: web}
    sources: {direct: true}
  promotionTemplate:
    spec:
      steps:
      - task: {name: rendergate}
        as: render
        vars:
        - {name: repoURL, value: "https://git.example.com/shop/deploy.git"}
        - {name: path, value: web/stages/prod}
        - {name: cluster, value: local}
        - {name: argocdApp, value: web-prod}
        # Name the image as the manifests do. With strict, one that matches nothing
        # fails the promotion, where it would otherwise only warn.
        - {name: strict, value: '${{ true }}'}
        - name: image
          value: ${{ ["registry.example.com/shop/web:" + imageFrom("registry.example.com/shop/web").Tag] }}
      # An analysis sees no step's outputs, but it can read this.
      - uses: set-metadata
        config:
          updates:
          - kind: Stage
            name: ${{ ctx.stage }}
            values:
              promotion: ${{ ctx.promotion }}
  verification:
    analysisTemplates:
    - name: rendergate-verify
    args:
    - {name: id, value: "${{ stageMetadata(ctx.stage).promotion }}"}
    - {name: repoURL, value: "https://git.example.com/shop/deploy.git"}
    - {name: path, value: web/stages/prod}
    - {name: branch, value: stage/prod}
    - {name: cluster, value: local}
