package chartstore

import "github.com/Masterminds/semver/v3"

// Satisfies reports whether `helm pull --version constraint` could pick version.
// An empty constraint takes any version that is not a prerelease.
func Satisfies(version, constraint string) bool {
	if constraint == "" {
		constraint = "*"
	}
	allowed, err := semver.NewConstraint(constraint)
	if err != nil {
		return false
	}
	parsed, err := semver.NewVersion(version)
	return version == constraint || err == nil && allowed.Check(parsed)
}
