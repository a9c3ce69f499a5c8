# For signed commits and pull requests: rendergate writes the files, Kargo commits
# and signs them, and verify gates that commit before it is pushed.
apiVersion: kargo.akuity.io/v1alpha1
kind: PromotionTask
metadata:
  name: promote-by-pull-request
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
    as: render
    config:
      command: render
      stages: src/${{ vars.app }}/stages/${{ ctx.stage }}
      out: out/${{ vars.app }}
      chartVersion: ${{ quote(chartFrom(vars.chartRepo, vars.app).Version) }}
      kubeconfig: ${{ secret('cluster-' + ctx.stage).kubeconfig }}
  - uses: git-commit
    config:
      path: out
      message: Promote ${{ vars.app }} ${{ chartFrom(vars.chartRepo, vars.app).Version }} to ${{ ctx.stage }}
  - uses: rendergate
    as: verify
    config:
      command: verify
      stages: src/${{ vars.app }}/stages/${{ ctx.stage }}
      out: out/${{ vars.app }}
      kubeconfig: ${{ secret('cluster-' + ctx.stage).kubeconfig }}
  - uses: git-push
    as: push
    config:
      path: out
      generateTargetBranch: true
  - uses: git-open-pr
    as: open
    config:
      repoURL: ${{ vars.gitRepo }}
      sourceBranch: ${{ task.outputs.push.branch }}
      targetBranch: stage/${{ ctx.stage }}
  # With nothing to merge, git-open-pr is skipped, and so are these.
  - uses: git-wait-for-pr
    as: merged
    if: ${{ success() && status('open') != 'Skipped' }}
    config:
      repoURL: ${{ vars.gitRepo }}
      prNumber: ${{ task.outputs.open.pr.id }}
  # The apps share the branch, so no desiredRevision is given: each app's promotion
  # would turn the other apps' Stages Unhealthy.
  - uses: argocd-update
    if: ${{ success() && status('open') != 'Skipped' }}
    config:
      apps:
      - name: ${{ vars.app }}-${{ ctx.stage }}
