package options

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
)

// base64Prefix marks a value as base64. A password needs it, since nothing
// else tells one in base64 from one that merely looks so.
const base64Prefix = "base64:"

// maxPathLength is far above any real path to a kubeconfig, and below the size
// of one that holds a certificate.
const maxPathLength = 400

// plainContent undoes base64, where the prefix or one of the marks shows it.
func plainContent(text string, marks []string) (string, error) {
	encoded, isMarked := strings.CutPrefix(text, base64Prefix)
	encoded = strings.TrimRight(strings.Join(strings.Fields(encoded), ""), "=")
	decoded, err := base64.RawStdEncoding.DecodeString(encoded)
	switch {
	case isMarked && err != nil:
		return "", errors.New("starts with base64: but the rest is not base64; encode it again")
	case isMarked, err == nil && containsAny(string(decoded), marks):
		return string(decoded), nil
	case containsAny(text, marks) && strings.Contains(text, `\n`) && !strings.Contains(text, "\n") && !strings.HasPrefix(text, "{"):
		return "", errors.New(`has \n in place of its line breaks, as Kargo's quote() leaves them; drop quote(), or give it in base64`)
	}
	return text, nil
}

func containsAny(text string, marks []string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

func (o Option) setCredential(run *Run, text string) error {
	content, err := plainContent(text, o.marks)
	if err != nil {
		return err
	}
	if len(o.marks) == 0 {
		// A token read from a file or a Secret often ends in a line break.
		content = strings.TrimRight(content, "\r\n")
	}
	if run.credentials == nil {
		run.credentials = map[string]string{}
	}
	run.credentials[o.Credential] = content
	return nil
}

// setKubeconfig takes a path or content. Damaged content must not pass for a
// path, because "no such file" would print it.
func setKubeconfig(run *Run, text string) error {
	marks := []string{"clusters:", `"clusters"`}
	content, err := plainContent(text, marks)
	if err != nil {
		return err
	}
	path := strings.TrimRight(text, "\r\n")
	startsEncoded := strings.HasPrefix(text, base64.StdEncoding.EncodeToString([]byte("apiVersio")))
	switch {
	case containsAny(content, marks):
		run.Config.KubeconfigData = []byte(content)
	case content != text, startsEncoded, len(path) > maxPathLength, strings.Contains(path, "\n"), strings.Contains(path, ": "):
		return errors.New("is neither a path nor a whole kubeconfig, plain or in base64; check that it was not cut short")
	default:
		run.Config.Kubeconfig = path
	}
	return nil
}
