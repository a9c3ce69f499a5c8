// Share runs a command whose tests all use one API server, and stops the server after it.
//
//	go run ./test/apiserver/share go test ./...
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/rendergate/rendergate/test/apiserver"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: share COMMAND [ARGUMENT...]")
		os.Exit(2)
	}
	if err := share(exec.Command(os.Args[1], os.Args[2:]...)); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

func share(command *exec.Cmd) (err error) {
	// A signal ends the command, so that this process lives to stop the server.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)

	server, err := apiserver.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	command.Env = append(os.Environ(), server.Variable())
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return err
	}
	go func() { _ = command.Process.Signal(<-signals) }()
	return command.Wait()
}
