package version

// Helm is a major version of Helm. The zero value stands for Helm 3, the default.
type Helm int

// The Helms built in.
const (
	Helm3 Helm = 3
	Helm4 Helm = 4
)

// String gives the full version that is built in. A test holds it to go.mod.
func (h Helm) String() string {
	if h == Helm4 {
		return "v4.3.2"
	}
	return "v3.22.1"
}
