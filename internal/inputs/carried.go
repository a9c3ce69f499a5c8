package inputs

import "cmp"

// Set is one --set or --set-string.
type Set struct {
	// Release is empty where the stage has one chart.
	Release string
	Key     string
	Value   string
	// AsString is true for --set-string.
	AsString bool
	// After is the first key of the option, if this key came after a comma in it. It could
	// then be the tail of a password, so no message shows it.
	After string
}

// Flag is the option that gives the value.
func (s Set) Flag() string {
	if s.AsString {
		return "--set-string"
	}
	return "--set"
}

// Target is what comes before the value in the option.
func (s Set) Target() string { return s.inRelease(s.Key) }

func (s Set) inRelease(key string) string {
	if s.Release == "" {
		return key
	}
	return s.Release + ":" + key
}

// String names the option without its value, which may be secret.
func (s Set) String() string {
	if s.After != "" {
		return "a later part of " + s.Flag() + " " + s.inRelease(s.After)
	}
	return s.Flag() + " " + s.Target()
}

// Same reports whether two sets give one key one value, however they were written.
func (s Set) Same(other Set) bool {
	s.After = other.After
	return s == other
}

// SharesOption reports whether two sets were written in one option.
func (s Set) SharesOption(other Set) bool {
	return s.Release == other.Release && s.AsString == other.AsString && cmp.Or(s.After, s.Key) == cmp.Or(other.After, other.Key)
}

// ChartVersion is one --chart-version.
type ChartVersion struct {
	Release string `yaml:"release,omitempty"`
	Version string `yaml:"version"`
}

func (v ChartVersion) String() string {
	if v.Release == "" {
		return "--chart-version " + v.Version
	}
	return "--chart-version " + v.Release + ":" + v.Version
}

// Image is one --image.
type Image struct {
	Name      string `yaml:"name"`
	Reference string `yaml:"reference"`
}

func (i Image) String() string { return "--image " + i.Name + "=" + i.Reference }

// Carried is what a promotion brings along besides the source.
type Carried struct {
	ChartVersions []ChartVersion
	Images        []Image
	Sets          []Set
}
