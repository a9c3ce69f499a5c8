package settings_test

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/version"
	"github.com/rendergate/rendergate/test/check"
)

func TestAChartVersionMayHaveADigest(t *testing.T) {
	digest := "sha256:" + strings.Repeat("0a", 32)
	for written, wanted := range map[string][2]string{
		"": {}, ">=1 <2": {">=1 <2"}, digest: {"", digest}, "@" + digest: {"", digest}, "v1.2.3+b.1@" + digest: {"v1.2.3+b.1", digest},
	} {
		tag, pinned, err := settings.SplitChartVersion(written)
		check.NoError(t, err)
		check.Equal(t, written, [2]string{tag, pinned}, wanted)
	}
	for written, wanted := range map[string]string{
		"1.2.3@": "not a digest", "sha256:abc": "not a digest", digest + "0": "not a digest", "1.2.3@" + digest[7:]: "not a digest",
		"1.2.3@" + strings.ToUpper(digest): "not a digest", "sha512:" + digest[7:]: "not a digest", "~1.2@" + digest: "one exact version",
	} {
		_, err := settings.Parse("file", []byte("charts:\n- release: web\n  version: '"+written+"'"))
		check.Error(t, err, "file:3: ", wanted)
	}
}

func TestHelmIs3Or4(t *testing.T) {
	for text, wanted := range map[string]version.Helm{"": 0, "helm: 3": version.Helm3, "helm: 4": version.Helm4} {
		check.Equal(t, text, check.Value(settings.Parse("file", []byte(text)))(t).Helm, wanted)
	}
	for _, value := range []string{"0", "2", "5", "v4", "4.0", "'4'", "0x4", "true", "", "[4]"} {
		_, err := settings.Parse("file", []byte("charts: []\nhelm: "+value))
		check.Error(t, err, "file:2: helm must be")
	}
}
