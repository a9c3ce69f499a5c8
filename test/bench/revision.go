package main

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

// crowdedSource has one stage with a chart of 30 templates, and so many unrelated files of 4 kB, 100 to a folder.
func crowdedSource(unrelated int) map[string]string {
	files := map[string]string{
		"web/stages/prod/kustomization.yaml": "resources: [../../base]\n",
		"web/stages/prod/values.yaml":        "tier: gold\n",
		"web/base/kustomization.yaml":        "helmCharts:\n- {name: web, releaseName: web, namespace: web}\n",
		"web/base/charts/web/Chart.yaml":     "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"web/base/charts/web/values.yaml":    "tier: silver\n",
	}
	for i := range 30 {
		files[fmt.Sprintf("web/base/charts/web/templates/%d.yaml", i)] =
			fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web-%d}\ndata:\n  tier: {{ .Values.tier }}\n", i)
	}
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, 3000)
	for i := range unrelated {
		_, _ = random.Read(noise)
		files[fmt.Sprintf("unrelated/%d/%d.yaml", i/100, i)] = "data: " + base64.StdEncoding.EncodeToString(noise) + "\n"
	}
	return files
}

// revision shows that a commit costs what the stage reads, whatever else it holds.
func (b *bench) revision() error {
	fmt.Println("\n| Unrelated files | verify --recorded-source, CPU | A server's verify, CPU | Its requests | Fetched |")
	fmt.Println("| --- | --- | --- | --- | --- |")
	sizes := []int{3000, 30000}
	var sources []*bench
	for _, size := range sizes {
		crowded, err := b.crowded(size)
		if err != nil {
			return err
		}
		sources = append(sources, crowded)
	}
	checks := make([][]cost, len(sizes))
	for range b.runs {
		for i, crowded := range sources {
			sample, err := crowded.time(command{b.program, "verify", "web/stages/prod", "--branch", "stage/prod", "--offline", "--recorded-source"})
			if err != nil {
				return err
			}
			checks[i] = append(checks[i], sample)
		}
	}
	for i, crowded := range sources {
		served, host, err := crowded.servedChecks()
		if err != nil {
			return err
		}
		fmt.Printf("| %d | %.3f s | %s | %d | %.1f MB |\n", sizes[i], median(checks[i]).cpu.Seconds(), served.cpuSeconds(),
			host.requests.Load()/int64(b.runs), float64(host.sent.Load())/float64(b.runs)/1e6)
	}
	ratio := median(checks[1]).cpu.Seconds() / median(checks[0]).cpu.Seconds()
	fmt.Printf("\n--recorded-source among ten times the files: %.1fx the CPU (target: at most 2x)\n", ratio)
	return nil
}

// crowded gives a checkout whose stage is promoted, packed as a clone is.
func (b *bench) crowded(unrelated int) (*bench, error) {
	fresh := *b
	fresh.repo = filepath.Join(b.scratch, fmt.Sprint("revision-", unrelated))
	if err := writeFiles(fresh.repo, crowdedSource(unrelated)); err != nil {
		return nil, err
	}
	if err := fresh.startHistory(); err != nil {
		return nil, err
	}
	return &fresh, fresh.inOrder(
		command{b.program, "promote", "web/stages/prod", "--branch", "stage/prod", "--offline"},
		command{"git", "repack", "-adq", "--window=0"},
		command{"git", "config", "uploadpack.allowFilter", "true"},
	)
}

// gitHost is the real git server, and counts what it does.
type gitHost struct {
	backend        http.Handler
	requests, sent atomic.Int64
}

func (h *gitHost) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.requests.Add(1)
	h.backend.ServeHTTP(counted{w, &h.sent}, r)
}

type counted struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (c counted) Write(data []byte) (int, error) {
	c.sent.Add(int64(len(data)))
	return c.ResponseWriter.Write(data)
}

// servedChecks starts a server for each request. Its CPU time includes its job's, and not the git host's.
func (b *bench) servedChecks() (cost, *gitHost, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return cost{}, nil, err
	}
	env := append(slices.Clone(b.env), "GIT_PROJECT_ROOT="+b.scratch, "GIT_HTTP_EXPORT_ALL=1")
	host := &gitHost{backend: &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: env}}
	web := httptest.NewServer(host)
	defer web.Close()
	head, err := b.output(command{"git", "rev-parse", "HEAD"})
	if err != nil {
		return cost{}, nil, err
	}
	repo, config := web.URL+"/"+filepath.Base(b.repo), b.repo+".yaml"
	if err := os.WriteFile(config, fmt.Appendf(nil, serverConfig, repo), 0o600); err != nil {
		return cost{}, nil, err
	}
	request := fmt.Sprintf(`{"source": {"repo": %q, "commit": %q}, "cluster": "none", "stages": ["web/stages/prod"], "branch": "stage/prod"}`, repo, bytes.TrimSpace(head))
	var samples []cost
	for range b.runs {
		sample, err := b.serveOnce(config, request)
		if err != nil {
			return cost{}, nil, err
		}
		samples = append(samples, sample)
	}
	return median(samples), host, nil
}

const (
	serverToken  = "a-token-for-the-benchmark-on-loopback"
	serverConfig = `clusters: [{name: none, offline: true}]
callers:
- {name: bench, tokenEnv: TOKEN, sources: [%[1]q], destinations: [{repo: %[1]q, branches: ["stage/*"]}], clusters: [none]}
`
)

func (b *bench) serveOnce(config, request string) (cost, error) {
	server := exec.Command(b.program, "serve", "--server-config", config, "--listen", "127.0.0.1:0")
	server.Env = append(slices.Clone(b.env), "TOKEN="+serverToken)
	log, err := server.StderrPipe()
	if err != nil {
		return cost{}, err
	}
	if err := server.Start(); err != nil {
		return cost{}, err
	}
	address, err := awaitAddress(log)
	if err == nil {
		err = pollUntilSame("http://"+address+"/v1/verify", request)
	}
	if err := errors.Join(err, server.Process.Signal(syscall.SIGTERM), server.Wait()); err != nil {
		return cost{}, err
	}
	return cost{cpu: server.ProcessState.UserTime() + server.ProcessState.SystemTime()}, nil
}

func awaitAddress(log io.Reader) (string, error) {
	var seen []string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var entry struct{ Address string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Address != "" {
			return entry.Address, nil
		}
		seen = append(seen, lines.Text())
	}
	return "", fmt.Errorf("the server did not start: %s", strings.Join(seen, "\n"))
}

func pollUntilSame(url, body string) error {
	for {
		request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+serverToken)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		var answer struct{ Result, Message string }
		err = errors.Join(json.NewDecoder(response.Body).Decode(&answer), response.Body.Close())
		switch {
		case err != nil || answer.Result == "same":
			return err
		case answer.Result != "running":
			return fmt.Errorf("the server answered %s: %s", answer.Result, answer.Message)
		}
	}
}
