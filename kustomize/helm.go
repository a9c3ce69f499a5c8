package kustomize

import (
	"path/filepath"
	"strings"
)

// chooseHelm finds the helm setting, from the stage's folder up to the root. It
// comes before the walk, because each Helm reads values files in its own way.
func (s *Stage) chooseHelm(dir string) error {
	if !s.request.Root.IsDir(dir) {
		return nil // The walk says what is wrong with it.
	}
	for ; s.request.Root.Contains(dir); dir = filepath.Dir(dir) {
		names, err := s.files.namesIn(dir)
		if err != nil {
			return err
		}
		file, err := s.readSettings(dir, names)
		if err != nil {
			return err
		}
		if file != nil && file.Helm != 0 {
			s.source.Helm = file.Helm
			return nil
		}
		if dir == s.request.Root.Dir() {
			break
		}
	}
	return nil
}

// warnOfStrayHelm tells of a base that asks for another Helm than the one that renders it.
func (s *Stage) warnOfStrayHelm() {
	const separator = string(filepath.Separator)
	for _, f := range s.folders {
		file := s.settings[f.dir]
		isAbove := strings.HasPrefix(s.top.dir+separator, f.dir+separator)
		if file != nil && file.Helm != 0 && file.Helm.String() != s.source.Helm.String() && !isAbove {
			s.warn("%s sets helm, which counts only in the stage's folder or one above it; move it there", file.Name)
		}
	}
}
