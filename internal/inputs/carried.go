package inputs

// Set is one --set or --set-string.
type Set struct {
	// Release is empty where the stage has one chart.
	Release string
	Key     string
	Value   string
	// AsString is true for --set-string.
	AsString bool
}

// String names the option without its value, which may be secret.
func (s Set) String() string {
	flag := "--set "
	if s.AsString {
		flag = "--set-string "
	}
	if s.Release == "" {
		return flag + s.Key
	}
	return flag + s.Release + ":" + s.Key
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
