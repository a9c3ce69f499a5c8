package settings

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

var (
	startsLikeDigest = regexp.MustCompile(`^sha\d+:`)
	wholeDigest      = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

// SplitChartVersion reads VERSION, VERSION@DIGEST or DIGEST. Only a VERSION that
// stands alone may be a range.
func SplitChartVersion(written string) (version, digest string, err error) {
	version, digest, hasDigest := strings.Cut(written, "@")
	if startsLikeDigest.MatchString(written) {
		version, digest, hasDigest = "", written, true
	}
	if !hasDigest {
		return version, "", nil
	}
	if !wholeDigest.MatchString(digest) {
		return "", "", fmt.Errorf("%q is not a digest; write sha256: and 64 hex digits in lower case, as `helm push` and `helm pull` print it", digest)
	}
	if _, err := semver.NewVersion(version); err != nil && version != "" {
		return "", "", errors.New("a digest goes with one exact version; write it like 1.2.3@sha256:..., or give the digest alone")
	}
	return version, digest, nil
}
