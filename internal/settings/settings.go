// Package settings reads rendergate.yaml.
package settings

import "github.com/rendergate/rendergate/internal/version"

// FileName is the settings file, which sits beside a kustomization or in the root.
const FileName = "rendergate.yaml"

// File is one rendergate.yaml.
type File struct {
	Helm      version.Helm `yaml:"helm,omitempty" jsonschema:"enum=3,enum=4" jsonschema_description:"The Helm that renders. Default: 3. The nearest file that sets it applies."`
	AppliedBy string       `yaml:"appliedBy,omitempty" jsonschema:"enum=argocd,enum=flux" jsonschema_description:"The GitOps tool that applies the output, which decides the hooks that are left out. The nearest file that sets it applies."`
	Charts    []Chart      `yaml:"charts,omitempty" jsonschema_description:"Values and versions for the charts that this folder declares or inherits."`
	Secrets   *Secrets     `yaml:"secrets,omitempty" jsonschema_description:"What to do with secret material in committed files. The nearest file that sets it applies."`
	Ignore    []IgnoreRule `yaml:"ignore,omitempty" jsonschema_description:"Fields that drift leaves out. The nearest file that sets it applies."`
	Stages    *StageGlobs  `yaml:"stages,omitempty" jsonschema_description:"In the root's file: globs that correct what the stages command finds."`

	// Name is the file's path from the root, for messages.
	Name string `yaml:"-"`
}

// Chart holds one folder's settings for one chart entry.
type Chart struct {
	Release     string         `yaml:"release,omitempty" jsonschema_description:"The entry's releaseName, else its chart's name. May be left out where there is one chart."`
	Path        string         `yaml:"path,omitempty" jsonschema_description:"The folder that declares the entry, to tell equal releases apart."`
	Version     string         `yaml:"version,omitempty" jsonschema:"oneof_type=string;number" jsonschema_description:"Overrides the entry's version. A chart in a registry also takes VERSION@sha256:DIGEST or sha256:DIGEST. --chart-version overrides this."`
	ValuesFiles *[]string      `yaml:"valuesFiles,omitempty" jsonschema_description:"Values files, weakest first. Unset means values.yaml; [] means none."`
	ValuesFrom  []ValuesFrom   `yaml:"valuesFrom,omitempty" jsonschema_description:"ConfigMaps and Secrets that hold values. Stronger than valuesFiles."`
	Values      map[string]any `yaml:"values,omitempty" jsonschema_description:"Inline values. Stronger than valuesFrom."`
	Upgrade     *bool          `yaml:"upgrade,omitempty" jsonschema_description:"What the chart sees as .Release.IsUpgrade."`

	// Line is where the entry starts, for messages.
	Line int `yaml:"-"`
}

// ValuesFrom names a ConfigMap or Secret that holds values.
type ValuesFrom struct {
	Kind       string `yaml:"kind" jsonschema:"enum=ConfigMap,enum=Secret"`
	Name       string `yaml:"name"`
	Namespace  string `yaml:"namespace,omitempty" jsonschema_description:"Default: the release's."`
	ValuesKey  string `yaml:"valuesKey,omitempty" jsonschema_description:"Default: values.yaml."`
	TargetPath string `yaml:"targetPath,omitempty" jsonschema_description:"Set this one value, parsed as --set does."`
	Literal    bool   `yaml:"literal,omitempty" jsonschema_description:"With targetPath: take the value as it is."`
	Optional   bool   `yaml:"optional,omitempty" jsonschema_description:"Allow the object or key to be missing."`
	Hashed     bool   `yaml:"hashed,omitempty" jsonschema_description:"Match NAME followed by a Kustomize hash suffix."`
}

// Secrets says what may be committed.
type Secrets struct {
	Policy      string    `yaml:"policy,omitempty" jsonschema:"enum=refuse,enum=sealed,enum=sops,enum=plain"`
	Recipients  []string  `yaml:"recipients,omitempty" jsonschema_description:"age recipients, for the sops and sealed policies."`
	Certificate string    `yaml:"certificate,omitempty" jsonschema_description:"For the sealed policy: the file that kubeseal --fetch-cert printed, as a path from this file."`
	Allow       []Allowed `yaml:"allow,omitempty" jsonschema_description:"Objects that may hold secret material in clear."`
}

// Allowed exempts one object from the secrets policy.
type Allowed struct {
	Kind      string `yaml:"kind"`
	Name      string `yaml:"name"`
	Namespace string `yaml:"namespace,omitempty" jsonschema_description:"Default: any."`
}

// IgnoreRule is Flux's drift rule.
type IgnoreRule struct {
	Target *IgnoreTarget `yaml:"target,omitempty" jsonschema_description:"Default: every object."`
	Paths  []string      `yaml:"paths" jsonschema_description:"JSON pointers. An empty one is the whole object."`
}

// IgnoreTarget selects objects. Its first five fields are anchored regular expressions.
type IgnoreTarget struct {
	Group              string `yaml:"group,omitempty"`
	Version            string `yaml:"version,omitempty"`
	Kind               string `yaml:"kind,omitempty"`
	Name               string `yaml:"name,omitempty"`
	Namespace          string `yaml:"namespace,omitempty"`
	LabelSelector      string `yaml:"labelSelector,omitempty"`
	AnnotationSelector string `yaml:"annotationSelector,omitempty"`
}

// StageGlobs are matched against a folder's path from the root.
type StageGlobs struct {
	Include []string `yaml:"include,omitempty"`
	Exclude []string `yaml:"exclude,omitempty"`
}
