# Renders, gates and commits; pushes; syncs; then checks the cluster against the commit.
apiVersion: kargo.akuity.io/v1alpha1
kind: PromotionTask
metadata:
  name: promote
  namespace: shop
spec:
  vars:
  - name: app
  - name: gitRepo
    value: https://git.example.com/shop/deploy.git
  - name: chartRepo
    value: https://charts.example.com
  steps:
  - uses: git-clone
    config:
      repoURL: ${{ vars.gitRepo }}
      checkout:
      - commit: ${{ commitFrom(vars.gitRepo).ID }}
        path: src
      - branch: stage/${{ ctx.stage }}
        create: true
        path: out
  - uses: rendergate
    as: promote
    config:
      stages: src/${{ vars.app }}/stages/${{ ctx.stage }}
      out: out/${{ vars.app }}
      # Without quote(), Kargo turns a version such as 1.10 into the number 1.1.
      chartVersion: ${{ quote(chartFrom(vars.chartRepo, vars.app).Version) }}
      # No quote() here: it would escape the line breaks.
      kubeconfig: ${{ secret('cluster-' + ctx.stage).kubeconfig }}
  - uses: git-push
    as: push
    config:
      path: out
  # The apps share the branch, so no desiredRevision is given: each app's promotion
  # would turn the other apps' Stages Unhealthy.
  - uses: argocd-update
    config:
      apps:
      - name: ${{ vars.app }}-${{ ctx.stage }}
  - uses: rendergate
    as: verify
    config:
      command: verify
      stages: src/${{ vars.app }}/stages/${{ ctx.stage }}
      out: out/${{ vars.app }}
      drift: true
      wait: 2m
      kubeconfig: ${{ secret('cluster-' + ctx.stage).kubeconfig }}
