package kustomize

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/settings"
)

// readSettings gives nil for a folder with no rendergate.yaml.
func (s *Stage) readSettings(dir string, names []string) (*settings.File, error) {
	file, known := s.settings[dir]
	if known {
		return file, nil
	}
	if err := settings.CheckNearMisses(s.files.rootOf(dir), dir, names); err != nil {
		return nil, err
	}
	if slices.Contains(names, settings.FileName) {
		text, err := s.readConfig(dir, settings.FileName)
		if err != nil {
			return nil, err
		}
		if file, err = settings.Parse(s.files.name(filepath.Join(dir, settings.FileName)), text); err != nil {
			return nil, err
		}
	}
	s.settings[dir] = file
	return file, nil
}

// readInheritedSettings finds secrets, ignore and appliedBy, from the stage's folder up to the root.
func (s *Stage) readInheritedSettings() error {
	var above []string
	for dir := s.top.dir; ; dir = filepath.Dir(dir) {
		above = append(above, dir)
		names, err := s.files.namesIn(dir)
		if err != nil {
			return err
		}
		file, err := s.readSettings(dir, names)
		if err != nil {
			return err
		}
		if file != nil {
			if err := s.inherit(file, dir); err != nil {
				return err
			}
		}
		if dir == s.request.Root.Dir() {
			break
		}
	}
	for _, f := range s.folders {
		if file := s.settings[f.dir]; file != nil && (file.Secrets != nil || file.Ignore != nil || file.AppliedBy != "") && !slices.Contains(above, f.dir) {
			s.warn("%s sets appliedBy, secrets or ignore, which count only in the stage's folder or one above it; move them there", file.Name)
		}
	}
	return nil
}

func (s *Stage) inherit(file *settings.File, dir string) error {
	s.source.AppliedBy = cmp.Or(s.source.AppliedBy, file.AppliedBy)
	if file.Secrets != nil && s.source.SecretsFile == "" {
		s.source.Secrets, s.source.SecretsFile = *file.Secrets, file.Name
		if err := s.readCertificate(dir, file.Secrets.Certificate); err != nil {
			return fmt.Errorf("%s: secrets.certificate: %w; %s", file.Name, err, sealed.FetchAgain)
		}
	}
	if file.Ignore != nil && s.source.IgnoreFile == "" {
		s.source.Ignore, s.source.IgnoreFile = file.Ignore, file.Name
	}
	if len(file.Charts) > 0 && !slices.ContainsFunc(s.folders, func(f *folder) bool { return f.dir == dir }) {
		s.warn("%s has charts, which count only beside a kustomization that the stage includes; move them there", file.Name)
	}
	if file.Stages != nil && dir != s.request.Root.Dir() {
		s.warn("%s has stages, which count only in the root's %s; move them there", file.Name, settings.FileName)
	}
	return nil
}

func (s *Stage) readCertificate(dir, written string) error {
	if written == "" {
		return nil
	}
	path, err := s.files.resolve(dir, written)
	if err != nil {
		return err
	}
	if err := s.files.readVerbatim(path, inputs.AsData); err != nil {
		return err
	}
	s.source.Certificate, s.source.CertificateFile = string(s.files.contents[path]), s.files.name(path)
	return nil
}
