// Serve runs a throwaway API server on loopback until SIGTERM or an interrupt.
// The kubeconfig appears once the server is ready, and goes when it stops.
//
//	go run ./test/apiserver/serve [-controllers] KUBECONFIG
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/rendergate/rendergate/test/apiserver"
)

func main() {
	controllers := flag.Bool("controllers", false, "also run kube-controller-manager")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: serve [-controllers] KUBECONFIG")
		os.Exit(2)
	}
	if err := serve(flag.Arg(0), *controllers); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(path string, controllers bool) (err error) {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return fmt.Errorf("%s exists and may be a real kubeconfig; remove it or name another file", path)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	server, err := apiserver.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if controllers {
		if err := server.StartControllers(); err != nil {
			return err
		}
	}
	kubeconfig, err := os.ReadFile(server.Kubeconfig)
	if err != nil {
		return err
	}
	// Scripts wait for the file, so it must appear whole.
	if err := errors.Join(os.WriteFile(path+".new", kubeconfig, 0o600), os.Rename(path+".new", path)); err != nil {
		return err
	}
	fmt.Printf("serving %s as process %d; export KUBECONFIG=%s\n", server.Config.Host, os.Getpid(), path)
	<-ctx.Done()
	return os.Remove(path)
}
