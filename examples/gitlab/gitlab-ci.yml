# Copy this to .gitlab-ci.yml. docs/gitlab.md has the image and the two variables that it needs.
default:
  image: registry.example.com/rendergate-ci:dev

# On each merge, renders every dev stage and pushes it to the branch stage/dev.
promote:
  rules:
  - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  # One at a time. Give the group the process mode oldest_first, so that an older merge never lands on a newer one.
  resource_group: promote-dev
  script:
  # --repo, because some runners put their job token in origin's URL, and that token may not push.
  - rendergate promote '*/stages/dev' --context '{stage}'
    --repo "$CI_PROJECT_URL.git" --branch 'stage/{stage}' --out '{app}'

# On a schedule, asks whether the cluster has changed what the promoted source renders to.
verify:
  rules:
  - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
  - rendergate verify '*/stages/dev' --context '{stage}' --recorded-source
    --repo "$CI_PROJECT_URL.git" --branch 'stage/{stage}' --out '{app}'
