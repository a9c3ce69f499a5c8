package chartstore

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/rendergate/rendergate/internal/transfer"
)

// An indexRepository serves an index.yaml and archives over HTTP.
type indexRepository struct{ *server }

func (*indexRepository) isExact(version string) bool { return isFullVersion(version) }

func (r *indexRepository) newest(ctx context.Context, name, constraint string) (string, error) {
	entry, err := r.entry(ctx, name, constraint)
	if err != nil {
		return "", err
	}
	return entry.Version, nil
}

func (r *indexRepository) locate(ctx context.Context, name, version string) (offer, error) {
	entry, err := r.entry(ctx, name, version)
	if err != nil {
		return offer{}, err
	}
	if len(entry.URLs) == 0 {
		return offer{}, errors.New("the index gives no URL for it; pick another version")
	}
	result := offer{version: entry.Version, download: func() ([]byte, error) {
		return r.get(ctx, entry.URLs[0], name+" "+entry.Version, true)
	}}
	if digest := "sha256:" + strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:")); isDigest(digest) {
		result.digest = digest
	}
	if reference, isOCI := strings.CutPrefix(entry.URLs[0], "oci://"); isOCI {
		// Such an index may give the manifest's digest, so the registry is asked.
		return r.locateInRegistry(ctx, reference, entry.Version)
	}
	return result, nil
}

func (r *indexRepository) locateInRegistry(ctx context.Context, reference, version string) (offer, error) {
	slash := strings.LastIndex(reference, "/")
	address, err := r.puller.parseAddress(ctx, r.home, "oci://"+reference[:max(slash, 0)])
	if err != nil {
		return offer{}, err
	}
	name, tag, hasTag := strings.Cut(reference[slash+1:], ":")
	if !hasTag {
		tag = version
	}
	result, err := newRegistry(r.puller, r.home, address).locate(ctx, name, tag)
	if err != nil {
		return offer{}, fmt.Errorf("the index points to %s: %w", transfer.Public(address), err)
	}
	result.version = version
	return result, nil
}

func (r *indexRepository) entry(ctx context.Context, name, constraint string) (*listedChart, error) {
	listing, err := r.puller.indexes.Do(ctx, r, func() (*index, error) {
		text, err := r.get(ctx, "index.yaml", "index of "+r.address.Host, false)
		if failure, isStatus := errors.AsType[*transfer.StatusError](err); isStatus && failure.Code == http.StatusNotFound {
			return nil, fmt.Errorf("%w; check the URL, and write oci:// for a registry", err)
		}
		if err != nil {
			return nil, err
		}
		return newIndex(text), nil
	})
	if err != nil {
		return nil, err
	}
	return listing.find(name, constraint)
}

func (r *indexRepository) get(ctx context.Context, reference, label string, isArchive bool) ([]byte, error) {
	limit := int64(maxIndex)
	if isArchive {
		limit = maxArchive
	}
	client, known, err := r.transport(ctx, label, limit)
	if err != nil {
		return nil, err
	}
	target, err := resolveReference(*r.address, reference)
	if err != nil {
		return nil, errors.New("the index gives an invalid URL for it; pick another version")
	}
	var sent login
	client.Authorize = func(request *http.Request) {
		if sent = known.forRepository(r.address, request); sent.origin != "" {
			request.SetBasicAuth(sent.Username, sent.Password)
		}
	}
	data, err := client.Get(ctx, target, isArchive)
	if failure, isStatus := errors.AsType[*transfer.StatusError](err); isStatus && isRefusal(failure.Code) {
		return nil, fmt.Errorf("%w; %s", err, known.explainRefusal(sent, known.repositoryFiles))
	}
	return data, err
}
