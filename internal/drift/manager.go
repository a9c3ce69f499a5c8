package drift

import (
	"regexp"
	"slices"
)

// manager is one entry of an object's managedFields.
type manager struct {
	name        string
	time        string
	subresource string
	// applies is true for server-side apply, which owns only what it sent. Any
	// other write also owns the defaults that the server filled in.
	applies bool
	// largest is true for the manager that owns the most fields, of those that
	// may have created the object.
	largest bool
}

var (
	gitOpsName     = regexp.MustCompile(`^(argocd-controller|argocd-application-controller|kustomize-controller|helm-controller)$`)
	editorName     = regexp.MustCompile(`^kubectl(-(edit|patch|set|label|annotate|rollout|scale|taint))?$`)
	controllerName = regexp.MustCompile(`(?i)controller|operator|injector|certgen|scaler|provisioner|(^|-)manager($|-)|` +
		`^(kube-(apiserver|scheduler)|kubelet|k3s|rke2|keda|pilot-discovery|rancher|reloader|csi-.*)$`)
)

func (m *manager) isGitOps() bool { return m != nil && gitOpsName.MatchString(m.name) }

// isEditor reports whether this is one of kubectl's commands that change single fields.
func (m *manager) isEditor() bool { return m != nil && !m.applies && editorName.MatchString(m.name) }

// isController goes by the name. One that it does not know counts as a person,
// since a missed change is worse than a false alarm.
func (m *manager) isController() bool {
	return m != nil && !m.isGitOps() && (m.subresource == "status" || controllerName.MatchString(m.name))
}

// ownsDefaults reports whether the manager wrote a whole manifest in a way that
// makes the server's defaults look like its own work.
func (m *manager) ownsDefaults() bool {
	wholeManifests := []string{"", "kubectl-client-side-apply", "kubectl-create", "helm"}
	return !m.applies && !m.isEditor() && (m.largest || m.isGitOps() || slices.Contains(wholeManifests, m.name))
}

// likeliest picks the author of a field that several share: a person before the
// GitOps tool before a controller, and then the latest.
func likeliest(managers []*manager) *manager {
	rank := func(m *manager) int {
		switch {
		case m.isController():
			return 0
		case m.isGitOps():
			return 1
		case m.isEditor():
			return 3
		}
		return 2
	}
	var best *manager
	for _, m := range managers {
		if best == nil || rank(m) > rank(best) || (rank(m) == rank(best) && m.time+m.name > best.time+best.name) {
			best = m
		}
	}
	return best
}
