# The Helm that renders every stage below this folder. Without it, Helm 3 does.
helm: 4
