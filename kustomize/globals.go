package kustomize

import (
	"fmt"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// kustomizeGlobals guards Kustomize's OpenAPI schema, which is one for the process.
var kustomizeGlobals schemaLock //nolint:gochecknoglobals // It must be as global as what it guards.

// schemaLock lets builds run side by side once the built-in schema is loaded,
// after which they only read it. Loading is slow and many builds never need it,
// so it waits until two builds do meet.
type schemaLock struct {
	mutex  sync.RWMutex
	loaded bool
	warm   sync.Once
}

// warmUp has Kustomize parse its built-in configuration, which it can do while
// Helm is still at work. It needs no lock, because every build waits for it.
func (l *schemaLock) warmUp() {
	l.warm.Do(func() {
		files := filesys.MakeFsInMemory()
		_ = files.WriteFile("/kustomization.yaml", []byte("resources: []"))
		_, _ = krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, "/")
	})
}

// acquire gives the function that releases. A build with a schema of its own runs alone.
func (l *schemaLock) acquire(ownSchema bool) func() {
	l.warmUp()
	if ownSchema {
		l.mutex.Lock()
		openapi.ResetOpenAPI()
		return func() {
			openapi.ResetOpenAPI()
			l.loaded = false
			l.mutex.Unlock()
		}
	}
	if l.mutex.TryLock() {
		if !l.loaded {
			return l.mutex.Unlock
		}
		l.mutex.Unlock()
	}
	for {
		if l.mutex.RLock(); l.loaded {
			return l.mutex.RUnlock
		}
		l.mutex.RUnlock()
		l.mutex.Lock()
		openapi.Schema()
		l.loaded = true
		l.mutex.Unlock()
	}
}

// recoverAsError is deferred around Kustomize, which panics on some bad input.
func recoverAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}
