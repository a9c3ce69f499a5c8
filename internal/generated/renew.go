package generated

import (
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// A Job cannot be changed, so charts put a random word or the time in its name. Replaying
// that for ever would have each apply fail. This file says when such a value is drawn anew.

// companionKinds hold no state, so they may be renamed along with the Job that uses them.
var companionKinds = []string{"ConfigMap", "Secret", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "NetworkPolicy"}

// OutdatedNames gives the recorded values that are in the name of a Job or a Pod whose spec has
// changed. onlyNames holds those that reach nothing but names, labels and references to them.
func OutdatedNames(e Evidence, onlyNames map[ID]bool) []Value {
	c := compare(e)
	var outdated []Value
	for _, value := range e.Values {
		use := e.Uses[value.ID]
		if use.State != Recorded || use.Secret || !onlyNames[value.ID] {
			continue
		}
		named := c.objectsNamedBy(value.ID)
		holdsState := func(id object.ID) bool { return !runsOnce(id) && !slices.Contains(companionKinds, id.Kind) }
		if !slices.ContainsFunc(named, holdsState) && slices.ContainsFunc(named, c.runsWithOtherSpec) {
			outdated = append(outdated, value)
		}
	}
	return outdated
}

func (c *comparison) objectsNamedBy(id ID) []object.ID {
	var named []object.ID
	for _, l := range c.landingsOf[id] {
		if l.Field.Path == "metadata.name" {
			named = append(named, l.Field.Object)
		}
	}
	return named
}

func runsOnce(id object.ID) bool {
	return (id.Group == "batch" && id.Kind == "Job") || (id.Group == "" && id.Kind == "Pod")
}

func (c *comparison) runsWithOtherSpec(id object.ID) bool {
	committed := c.Committed.Object(id)
	if !runsOnce(id) || committed == nil || committed.Name != id.Name {
		return false
	}
	return !diff.Equal(cluster.AsStored(committed.Fields())["spec"], cluster.AsStored(c.Fresh.Object(id).Fields())["spec"])
}

const renewedForJob = "it is in the name of a Job or Pod whose spec changed"

func (c *comparison) wasRenewed(id ID) bool {
	return slices.ContainsFunc(c.Renewed, func(old Value) bool { return old.ID == id })
}
