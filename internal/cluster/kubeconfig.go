package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // The one auth provider that kubectl still has.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

func restConfig(options Options) (*rest.Config, error) {
	if options.InCluster {
		return podConfig(options.Getenv, serviceAccountDir)
	}
	if len(options.KubeconfigData) > 0 {
		return configFromContent(options.KubeconfigData, options.Context)
	}
	files, err := kubeconfigFiles(options)
	if err != nil {
		return nil, err
	}
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: files}
	where := "kubeconfig " + strings.Join(files, ", ")
	loaded, err := rules.Load()
	if err != nil {
		return nil, invalidKubeconfig(where)
	}
	if options.Kubeconfig == "" && options.Context == "" && len(loaded.Contexts) == 0 {
		if len(files) == 0 && options.Getenv("KUBECONFIG") != "" {
			return nil, fmt.Errorf("%w (KUBECONFIG names no file that exists)", ErrNoCluster)
		}
		return nil, ErrNoCluster
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("--context %q needs a kubeconfig, and none was found; name one with --kubeconfig or KUBECONFIG", options.Context)
	}
	return configForContext(loaded, options.Context, where, rules)
}

// kubeconfigFiles gives those of kubectl's files that exist.
func kubeconfigFiles(options Options) ([]string, error) {
	candidates := filepath.SplitList(options.Getenv("KUBECONFIG"))
	home := cmp.Or(options.Getenv("HOME"), options.Getenv("USERPROFILE"))
	if options.Kubeconfig != "" {
		candidates = []string{options.Kubeconfig}
	} else if len(candidates) == 0 && home != "" {
		candidates = []string{filepath.Join(home, ".kube", "config")}
	}
	var files []string
	for _, path := range candidates {
		if strings.Contains(path, "\n") || len(path) > 1024 {
			return nil, errors.New("the kubeconfig's path looks like a file's content; save it to a file and name that")
		}
		// Opening a pipe, as from <(command), would use it up.
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() {
			var file *os.File
			if file, err = os.Open(path); err == nil {
				err = file.Close()
			}
		}
		switch {
		case errors.Is(err, fs.ErrNotExist) && options.Kubeconfig == "":
		case err != nil:
			return nil, fmt.Errorf("cannot read the kubeconfig: %w; check --kubeconfig and KUBECONFIG", err)
		case info.IsDir():
			return nil, fmt.Errorf("kubeconfig %s is a folder; name the file in it", path)
		default:
			files = append(files, path)
		}
	}
	return files, nil
}

// invalidKubeconfig leaves out the parser's words, which can quote credentials.
func invalidKubeconfig(where string) error {
	return fmt.Errorf("%s is not a valid kubeconfig; `kubectl config view` shows what is wrong with it", where)
}

func configFromContent(content []byte, context string) (*rest.Config, error) {
	const where = "the kubeconfig given as content"
	loaded, err := clientcmd.Load(content)
	if err != nil {
		return nil, invalidKubeconfig(where)
	}
	config, err := configForContext(loaded, context, where, nil)
	if err == nil {
		config.AuthConfigPersister = forgetTokens{}
	}
	return config, err
}

// forgetTokens stands in for the file that a refreshed OIDC token is saved to.
type forgetTokens struct{}

func (forgetTokens) Persist(map[string]string) error { return nil }

func configForContext(loaded *api.Config, name, where string, files clientcmd.ConfigAccess) (*rest.Config, error) {
	name = cmp.Or(name, loaded.CurrentContext)
	choices := strings.Join(slices.Sorted(maps.Keys(loaded.Contexts)), ", ")
	context := loaded.Contexts[name]
	switch {
	case len(loaded.Contexts) == 0:
		return nil, fmt.Errorf("%s has no contexts; add one, or name another kubeconfig", where)
	case context == nil && name == "":
		return nil, fmt.Errorf("%s has no current context; choose one with --context: %s", where, choices)
	case context == nil:
		return nil, fmt.Errorf("%s has no context %q; choose one with --context: %s", where, name, choices)
	case loaded.Clusters[context.Cluster] == nil || loaded.Clusters[context.Cluster].Server == "":
		return nil, fmt.Errorf("%s: context %q names cluster %q, which has no server; add its address", where, name, context.Cluster)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, name, &clientcmd.ConfigOverrides{}, files).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("%s: correct context %q: %s", where, name, withoutPasswords(err))
	}
	return config, nil
}

func podConfig(getenv func(string) string, accountDir string) (*rest.Config, error) {
	host, port := getenv("KUBERNETES_SERVICE_HOST"), getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return nil, errors.New("--in-cluster works only in a pod, and KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set; use --kubeconfig")
	}
	token := filepath.Join(accountDir, "token")
	if _, err := os.Stat(token); err != nil {
		return nil, fmt.Errorf("--in-cluster needs the pod's token: %w; set automountServiceAccountToken: true", err)
	}
	return &rest.Config{
		Host:            "https://" + net.JoinHostPort(host, port),
		BearerTokenFile: token,
		TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(accountDir, "ca.crt")},
	}, nil
}
