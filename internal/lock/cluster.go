package lock

// NoCluster is the mode of a stage that asks nothing.
const NoCluster = "none"

// Cluster is what the render learnt from the cluster.
type Cluster struct {
	Mode         string       `yaml:"mode"`
	Identity     string       `yaml:"identity,omitempty"`
	Capabilities Capabilities `yaml:"capabilities,omitempty"`
	Lookups      []Lookup     `yaml:"lookups,omitempty"`
	Resolved     []string     `yaml:"resolved,omitempty"`
	// Unforeseeable is true if applying the stage could change its render.
	Unforeseeable bool `yaml:"unforeseeable,omitempty"`
	// Incomplete is true if a lookup was left out because the name that it asks for is secret.
	Incomplete bool `yaml:"incomplete,omitempty"`
}

// Capabilities are those that the charts read.
type Capabilities struct {
	KubeVersion  string `yaml:"kubeVersion,omitempty"`
	HelmDefaults bool   `yaml:"helmDefaults,omitempty"`
	// Tested holds each API version that a chart tested for, and whether the cluster listed it.
	Tested map[string]bool `yaml:"tested,omitempty"`
	// Own are those among them that the stage's own CRDs add.
	Own []string `yaml:"own,omitempty"`
	// Lists are digests of the whole list, before and after those CRDs, if a chart read it.
	Lists []string `yaml:"lists,omitempty"`
}
