package remotebase

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/transfer"
)

func (f *Fetcher) download(ctx context.Context, entry string) ([]byte, error) {
	pool, err := f.pool.Do(ctx, struct{}{}, func() (*http.Transport, error) { return transfer.NewBase(f.options.Getenv, transfer.TLS{}) })
	if err != nil {
		return nil, err
	}
	client := &transfer.Transport{
		Base: pool, Allow: f.options.Allow, Limit: source.MaxOutput,
		PlainHTTP: strings.HasPrefix(strings.ToLower(entry), "http:"),
	}
	data, err := client.Get(ctx, entry, false)
	if err == nil && webPage.Match(bytes.TrimSpace(data)) {
		return nil, errors.New("the answer is a web page; use the URL of the raw file")
	}
	return data, err
}

var (
	webPage  = regexp.MustCompile(`^(?i:<!doctype html|<html)`)
	kindKey  = regexp.MustCompile(`(?m)^kind:|"kind"\s*:`)
	fileName = regexp.MustCompile(`^\w[\w.-]{0,100}$`)
	yamlName = regexp.MustCompile(`\.(ya?ml|json)$`)
	gitMark  = regexp.MustCompile(`[^:]//|\.git(/|$)|/_git/`)
)

// isPlainlyAFile spares the server a request for a repository. Kustomize decides
// by parsing the answer as resources; a values file or a patch is a file too.
func isPlainlyAFile(entry string, data []byte) bool {
	return yamlName.MatchString(nameOf(entry)) || kindKey.Match(data)
}

func isPlainlyARepository(entry string) bool {
	address, _, _ := strings.Cut(entry, "?")
	return gitMark.MatchString(address) && !yamlName.MatchString(address)
}

func nameOf(entry string) string {
	if address, err := url.Parse(entry); err == nil && fileName.MatchString(path.Base(address.Path)) {
		return path.Base(address.Path)
	}
	return "download"
}

func (f *Fetcher) save(entry string, data []byte) (Base, error) {
	dir, err := f.newFolder()
	if err != nil {
		return Base{}, err
	}
	root, err := source.OpenRoot(dir)
	if err != nil {
		return Base{}, err
	}
	base := Base{Root: root, Path: filepath.Join(dir, nameOf(entry)), Revision: source.Digest(data)}
	return base, os.WriteFile(base.Path, data, 0o600)
}
