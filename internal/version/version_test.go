package version

import (
	"strings"
	"testing"
)

func TestOnlyAVersionThatNamesOneBuildStandsAlone(t *testing.T) {
	for version, alone := range map[string]bool{"v1.2.3": true, "1.2.3": true, "0a1b2c3": true, "v1.2.3-4-g0a1b2c3-dirty": false, "latest": false, "(devel)": false} {
		got := Program(version)
		if (got == version) != alone || !strings.HasPrefix(got, version) {
			t.Errorf("%s is recorded as %s", version, got)
		}
	}
}
