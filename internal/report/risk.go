package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/step"
)

// This file says what a reviewer must see first.

type risk int

const (
	removal risk = iota
	newImage
	immutableField
	ordinary
)

const immutableNote = "cannot be changed in place"

// immutable lists, by kind, fields that the API server refuses to change. Only --check-apply knows them all.
var immutable = map[string][]string{
	"Deployment":               {"spec.selector"},
	"DaemonSet":                {"spec.selector"},
	"ReplicaSet":               {"spec.selector"},
	"StatefulSet":              {"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"},
	"Job":                      {"spec.selector", "spec.template", "spec.completionMode", "spec.podFailurePolicy"},
	"Service":                  {"spec.clusterIP", "spec.loadBalancerClass"},
	"Secret":                   {"type"},
	"PersistentVolumeClaim":    {"spec.accessModes", "spec.storageClassName", "spec.volumeMode", "spec.selector", "spec.dataSource"},
	"StorageClass":             {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	"PriorityClass":            {"value", "preemptionPolicy"},
	"IngressClass":             {"spec.controller"},
	"RoleBinding":              {"roleRef"},
	"ClusterRoleBinding":       {"roleRef"},
	"CustomResourceDefinition": {"spec.scope", "spec.names.kind"},
}

func withImmutableNoted(e entry) entry {
	e.Fields = slices.Clone(e.Fields)
	for i, f := range e.Fields {
		isBelow := func(path string) bool {
			return f.Path == path || strings.HasPrefix(f.Path, path+".") || strings.HasPrefix(f.Path, path+"[")
		}
		if slices.ContainsFunc(immutable[e.Kind], isBelow) {
			e.Fields[i].Note = joinSet([]string{immutableNote, f.Note}, "; ")
		}
	}
	return e
}

func isImage(f step.FieldChange) bool {
	return f.Path == "image" || strings.HasSuffix(f.Path, ".image")
}

func riskOfField(f step.FieldChange) risk {
	switch {
	case isImage(f) && !isInSchema(f):
		return newImage
	case strings.HasPrefix(f.Note, immutableNote):
		return immutableField
	}
	return ordinary
}

// riskOf takes an entry whose fields are in order.
func riskOf(e entry) risk {
	switch {
	case e.Change == "removed":
		return removal
	case len(e.Fields) == 0:
		return ordinary
	}
	return riskOfField(e.Fields[0])
}

func riskiestFirst(entries []entry) []entry {
	for _, e := range entries {
		slices.SortStableFunc(e.Fields, func(a, b step.FieldChange) int { return cmp.Compare(riskOfField(a), riskOfField(b)) })
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(riskOf(a), riskOf(b)) })
	return entries
}
