package apiserver

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/rendergate/rendergate/test/tool"
)

var errEnded = errors.New("ended before it was ready")

// process is one of a server's programs.
type process struct {
	name, logFile string
	command       *exec.Cmd
	ended         chan struct{}
}

// run starts a program that lasts until Stop.
func (s *Server) run(name string, args ...string) error {
	path, err := program(name)
	if err != nil {
		return err
	}
	p := &process{name: name, logFile: s.file(name + ".log"), command: exec.Command(path, args...), ended: make(chan struct{})}
	log, err := os.Create(p.logFile)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	p.command.Env, p.command.Stdout, p.command.Stderr = []string{"HOME=" + s.dir, tool.LessGC}, log, log
	if err := p.command.Start(); err != nil {
		return err
	}
	go func() {
		_ = p.command.Wait()
		close(p.ended)
	}()
	s.processes = append(s.processes, p)
	return nil
}

// await polls until isReady gives nil. It gives up at once if a program ends.
func (s *Server) await(isReady func() error) error {
	deadline := time.Now().Add(startTimeout)
	for err := isReady(); err != nil; err = isReady() {
		for _, p := range s.processes {
			if p.hasEnded() {
				return fmt.Errorf("%s %w:\n%s", p.name, errEnded, p.log())
			}
		}
		if time.Now().After(deadline) {
			newest := s.processes[len(s.processes)-1]
			return fmt.Errorf("%s is not ready after %s: %w\n%s", newest.name, startTimeout, err, newest.log())
		}
		time.Sleep(100 * time.Millisecond)
	}
	return nil
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) log() []byte {
	text, _ := os.ReadFile(p.logFile)
	return text
}

func (p *process) kill() {
	_ = p.command.Process.Kill()
	<-p.ended
}

// program never falls back to PATH, where the version could be any.
func program(name string) (string, error) {
	for _, dir := range []string{os.Getenv("KUBEBUILDER_ASSETS"), tool.Dir()} {
		if dir == "" {
			continue
		}
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%s is not installed; run `make tools`, or set KUBEBUILDER_ASSETS to a folder that holds it", name)
}
