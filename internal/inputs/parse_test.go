package inputs

import (
	"strings"
	"testing"
)

func TestImageParts(t *testing.T) {
	for reference, wanted := range map[string]Parts{
		"1.2":                  {Name: Keep, Tag: "1.2"},
		"sha-0123abc":          {Name: Keep, Tag: "sha-0123abc"},
		":stable":              {Name: Keep, Tag: "stable"},
		"sha256:0a":            {Name: Keep, Digest: "sha256:0a"},
		"web:1@sha256:0a":      {Tag: "1", Digest: "sha256:0a"},
		"mirror.test:5000/web": {Name: "mirror.test:5000/web"},
		"other:*":              {Name: "other", Tag: Keep},
	} {
		if got, err := ImageParts(Image{Name: "web", Reference: reference}); err != nil || got != wanted {
			t.Errorf("%s gives %+v, %v", reference, got, err)
		}
	}
}

// What is parsed must parse to the same again, since a report prints it as flags.
func FuzzParse(f *testing.F) {
	f.Add("web:1.0", "a=b:1@sha256:0a", `web:a\:b={1,2},c=x\,y`)
	f.Fuzz(func(t *testing.T, version, image, set string) {
		parsed, err := ParseCarried([]string{version}, []string{image}, []string{set}, nil)
		if err != nil {
			return
		}
		again, err := ParseCarried(nil, []string{parsed.Images[0].Name + "=" + parsed.Images[0].Reference}, nil, nil)
		if err != nil || again.Images[0] != parsed.Images[0] || !Equal(parsed, Over(parsed, parsed)) {
			t.Fatalf("%+v became %+v: %v", parsed, again, err)
		}
	})
}

func TestTheColonOfADigestEndsNoRelease(t *testing.T) {
	digest := "sha256:" + strings.Repeat("0a", 32)
	for _, release := range []string{"", "web", "web@https://git.test:8443/a//base"} {
		for _, version := range []string{"1.2.3", "1.2.3@" + digest, digest} {
			wanted := ChartVersion{Release: release, Version: version}
			got, err := ParseCarried([]string{strings.TrimPrefix(wanted.String(), "--chart-version ")}, nil, nil, nil)
			if err != nil || got.ChartVersions[0] != wanted {
				t.Errorf("%s gives %+v, %v", wanted, got.ChartVersions, err)
			}
		}
	}
}
