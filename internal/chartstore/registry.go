package chartstore

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/internal/transfer"
)

var errNotInRegistry = errors.New("the registry has no such chart, or hides it from this login; check the name and the path")

// An ociRepository is a path in a registry, reached through Helm 4's client.
type ociRepository struct {
	*server
	tokens auth.Cache
	login  memo.Table[struct{}, login]
}

func newRegistry(p *puller, home helmHome, address *url.URL) *ociRepository {
	return &ociRepository{server: newServer(p, home, address), tokens: auth.NewCache()}
}

// isExact follows Helm, which takes even 1.2 as a tag.
func (*ociRepository) isExact(version string) bool {
	_, err := semver.NewVersion(version)
	return err == nil
}

func (r *ociRepository) reference(name string) string {
	return r.address.Host + r.address.Path + "/" + name
}

func (r *ociRepository) newest(ctx context.Context, name, constraint string) (string, error) {
	tags, err := r.tags(ctx, name)
	if err != nil {
		return "", err
	}
	version, err := registry.GetTagMatchingVersionOrConstraint(tags, constraint)
	if err != nil {
		return "", unknownVersion(constraint, tags)
	}
	return version, nil
}

func (r *ociRepository) tags(ctx context.Context, name string) (tags []string, err error) {
	err = r.callHelm(ctx, name, func(client *registry.Client) (err error) {
		tags, err = client.Tags(r.reference(name))
		return err
	})
	return tags, err
}

func (r *ociRepository) locate(ctx context.Context, name, version string) (offer, error) {
	manifest, err := r.resolve(ctx, name, version)
	if errors.Is(err, errNotInRegistry) {
		if tags, listErr := r.tags(ctx, name); listErr == nil && isDigest(version) {
			err = errors.New("the registry has the chart, but not this digest; use the one that `helm pull` prints, not the archive's")
		} else if listErr == nil {
			err = unknownVersion(version, tags)
		}
	}
	return offer{version: version, manifest: manifest, download: func() (archive []byte, err error) {
		err = r.callHelm(ctx, name+" "+version, func(client *registry.Client) error {
			pulled, err := client.Pull(r.reference(name) + "@" + manifest)
			if err == nil {
				archive = pulled.Chart.Data
			}
			return err
		})
		return archive, err
	}}, err
}

// resolve gives the digest of the manifest that a version or a digest leads to.
func (r *ociRepository) resolve(ctx context.Context, name, version string) (string, error) {
	manifests, err := remote.NewRepository(r.reference(name))
	if err != nil {
		return "", fmt.Errorf("%w; check the name and the path", err)
	}
	manifests.PlainHTTP = r.puller.PlainHTTP
	// A tag cannot hold a plus sign, so Helm writes an underscore.
	reference := strings.ReplaceAll(version, "+", "_")
	var digest string
	// HEAD comes first, because some registries count each GET against a quota.
	err = r.call(ctx, name, func(client *auth.Client) error {
		manifests.Client = client
		found, err := manifests.Resolve(ctx, reference)
		digest = found.Digest.String()
		return err
	})
	if isOddAnswer := err != nil && fault.KindOf(err) == ""; !isOddAnswer {
		return digest, err
	}
	// Helm needs only GET, so a registry may get HEAD wrong, as by leaving out the digest.
	err = r.call(ctx, name, func(client *auth.Client) error {
		manifests.Client = client
		found, body, err := manifests.FetchReference(ctx, reference)
		if digest = found.Digest.String(); err != nil {
			return err
		}
		return body.Close()
	})
	return digest, err
}

// callHelm makes a client for each use, because Helm's takes no context.
func (r *ociRepository) callHelm(ctx context.Context, label string, use func(*registry.Client) error) error {
	return r.call(ctx, label, func(authorized *auth.Client) error {
		options := []registry.ClientOption{
			registry.ClientOptCredentialsFile(os.DevNull), registry.ClientOptHTTPClient(authorized.Client), registry.ClientOptAuthorizer(*authorized),
		}
		if r.puller.PlainHTTP {
			options = append(options, registry.ClientOptPlainHTTP())
		}
		client, err := registry.NewClient(options...)
		if err != nil {
			return err
		}
		return use(client)
	})
}

// call lends a client that logs in, and words its errors.
func (r *ociRepository) call(ctx context.Context, label string, use func(*auth.Client) error) error {
	transport, known, err := r.transport(ctx, label, maxArchive)
	if err != nil {
		return err
	}
	transport.ArchivesOnly = true
	web := transport.Client()
	web.Transport = withContext{ctx, transport}
	findLogin := func() (login, error) {
		return r.login.Do(ctx, struct{}{}, func() (login, error) { return known.forRegistry(ctx, r.address), ctx.Err() })
	}
	err = use(&auth.Client{Client: web, Cache: r.tokens, Credential: func(_ context.Context, host string) (auth.Credential, error) {
		if registryName(host) != registryName(r.address.Host) {
			return auth.EmptyCredential, nil
		}
		found, err := findLogin()
		return found.Credential, err
	}})
	answer, isAnswer := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, auth.ErrBasicCredentialNotFound), isAnswer && isRefusal(answer.StatusCode):
		code := http.StatusUnauthorized
		if isAnswer {
			code = answer.StatusCode
		}
		status := transfer.NewStatusError(r.address.Host, code)
		sent, _ := findLogin()
		return fmt.Errorf("%w; %s", status, known.explainRefusal(sent, known.registryFiles))
	case errors.Is(err, errdef.ErrNotFound), isAnswer && answer.StatusCode == http.StatusNotFound:
		return errNotInRegistry
	case isAnswer:
		return transfer.NewStatusError(transfer.Public(answer.URL), answer.StatusCode)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fault.Errorf(fault.Options, "the registry does not speak TLS; if that is meant, allow it with --plain-http")
	}
	return transfer.Explain(err)
}

type withContext struct {
	ctx  context.Context
	next http.RoundTripper
}

func (w withContext) RoundTrip(request *http.Request) (*http.Response, error) {
	return w.next.RoundTrip(request.WithContext(w.ctx))
}
