# What the server may read in its own cluster, for an inCluster entry.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rendergate
---
# The uid of kube-system is the cluster's identity, which the lock records.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rendergate-identity
rules:
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rendergate-identity
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rendergate-identity}
subjects:
- {kind: ServiceAccount, name: rendergate}
---
# What charts commonly look up. It is bound nowhere, since whoever may use the
# cluster can read all that it grants. Bind it in each namespace that you render for:
#
#   kubectl -n shop create rolebinding rendergate --clusterrole rendergate-lookup --serviceaccount rendergate:rendergate
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rendergate-lookup
rules:
- apiGroups: [""]
  resources: [configmaps, secrets, services, serviceaccounts, persistentvolumeclaims]
  verbs: [get, list]
- apiGroups: [apps]
  resources: [deployments, statefulsets, daemonsets]
  verbs: [get, list]
