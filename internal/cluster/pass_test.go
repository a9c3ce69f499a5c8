package cluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
)

func TestPassAsksEachQuestionOnce(t *testing.T) {
	liveWorld(t)
	var requests atomic.Int32
	c := open(t, Options{Kubeconfig: apiserver.Shared(t).Kubeconfig, OnRequest: func() { requests.Add(1) }})
	check.Equal[any](t, "the answer", requests.Load(), int32(0))
	const forDiscovery, forQuestions = 3, 4
	for round := range int32(2) {
		c = NewPass(c)
		var askers sync.WaitGroup
		for _, namespace := range []string{"", "a", "b", "c", "d"} {
			askers.Go(func() {
				_, found := c.Lookup(t.Context(), sizing)
				_, absent := c.Lookup(t.Context(), Query{"v1", "Secret", "shop", "absent"})
				_, clusterWide := c.Lookup(t.Context(), Query{"v1", "Namespace", namespace, "shop"})
				_, names := c.Names(t.Context(), Query{"v1", "Secret", "shop", namespace})
				if err := errors.Join(found, absent, clusterWide, names); err != nil {
					t.Error(err)
				}
			})
		}
		askers.Wait()
		check.Equal[any](t, "the answer", requests.Load(), forDiscovery+(round+1)*forQuestions)
	}
}

func TestNewPassSeesAChangedSnapshot(t *testing.T) {
	dir := folderWith(t, map[string]string{"all.yaml": world})
	first := NewPass(open(t, Options{Snapshot: dir}))
	replicas := func(c Cluster) string { return object.Text(lookup(t, c, sizing), "data", "replicas") }
	check.Equal[any](t, "the answer", replicas(first), "5")
	check.NoError(t, os.WriteFile(filepath.Join(dir, "all.yaml"), []byte(strings.Replace(world, `"5"`, `"6"`, 1)), 0o600))
	check.Equal[any](t, "the answer", []string{replicas(first), replicas(NewPass(first))}, []string{"5", "6"})
}

func TestCancelledCallerFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var answers memo[string, int]
		var asked atomic.Int32
		slow := func(ctx context.Context) (int, error) {
			asked.Add(1)
			select {
			case <-time.After(time.Minute):
				return 42, nil
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}
		impatient := func(key string) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := answers.get(ctx, key, slow)
			check.Equal[any](t, "the answer", err, context.DeadlineExceeded)
		}

		go impatient("shared")
		synctest.Wait()
		got, err := answers.get(t.Context(), "shared", slow)
		check.Equal[any](t, "the answer", []any{got, err, asked.Load()}, []any{42, nil, int32(1)})

		impatient("abandoned")
		got, err = answers.get(t.Context(), "abandoned", slow)
		check.Equal[any](t, "the answer", []any{got, err, asked.Load()}, []any{42, nil, int32(3)})
	})
}

func TestFailureIsForgottenAfterAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers, asked := memo[string, int]{failureLife: time.Minute}, 0
		for _, want := range []int{1, 1, 2} {
			_, _ = answers.get(t.Context(), "", func(context.Context) (int, error) { asked++; return 0, ErrUnreachable })
			check.Equal[any](t, "the answer", asked, want)
			time.Sleep(40 * time.Second)
		}
	})
}
