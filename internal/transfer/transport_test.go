package transfer

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func get(t *testing.T, transport Transport, answer func(w http.ResponseWriter, attempt int64)) (body string, requests int64, err error) {
	t.Helper()
	var count atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { answer(w, count.Add(1)) }))
	defer server.Close()
	transport.Base, transport.PlainHTTP, transport.Limit = server.Client().Transport, true, 1<<20
	data, err := transport.Get(t.Context(), server.URL+"/file?token=hidden", false)
	return string(data), count.Load(), err
}

func TestPassingFailuresAreRetried(t *testing.T) {
	body, requests, err := get(t, Transport{}, func(w http.ResponseWriter, attempt int64) {
		switch attempt {
		case 1:
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			w.Header().Set("Content-Length", "5")
			_, _ = w.Write([]byte("wh"))
		default:
			_, _ = w.Write([]byte("whole"))
		}
	})
	if body != "whole" || requests != 3 || err != nil {
		t.Fatalf("got %q after %d requests: %v", body, requests, err)
	}
}

func TestRetriesEnd(t *testing.T) {
	for _, each := range []struct {
		status     int
		retryAfter string
		requests   int64
	}{{503, "0", attempts}, {429, "Mon, 01 Jan 2001 00:00:00 GMT", attempts}, {429, "3600", 1}, {404, "0", 1}, {401, "", 1}} {
		_, requests, err := get(t, Transport{}, func(w http.ResponseWriter, _ int64) {
			w.Header().Set("Retry-After", each.retryAfter)
			w.WriteHeader(each.status)
		})
		if requests != each.requests || err == nil || !strings.HasSuffix(err.Error(), http.StatusText(each.status)) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%v: %d requests, %v", each, requests, err)
		}
	}
}

func TestPauseGrowsUnlessTheServerNamesOne(t *testing.T) {
	busy := &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{}}
	if pause, _ := pauseAfter(3, busy, nil); pause < 4*firstPause || pause > 5*firstPause {
		t.Errorf("third pause is %s", pause)
	}
	busy.Header.Set("Retry-After", "7")
	if pause, _ := pauseAfter(1, busy, nil); pause != 7*time.Second {
		t.Errorf("pause is %s", pause)
	}
}

func TestBodyIsBounded(t *testing.T) {
	large := make([]byte, 1<<20+1)
	for name, answer := range map[string]func(http.ResponseWriter, int64){
		"declared": func(w http.ResponseWriter, _ int64) { w.Header().Set("Content-Length", "1000000000000") },
		"streamed": func(w http.ResponseWriter, _ int64) { _, _ = w.Write(large) },
		"zipped": func(w http.ResponseWriter, _ int64) {
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = zipped.Write(large)
			_ = zipped.Close()
		},
	} {
		if _, _, err := get(t, Transport{}, answer); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestProgressEndsOnce(t *testing.T) {
	var calls [][2]int64
	transport := Transport{Progress: func(done, total int64) { calls = append(calls, [2]int64{done, total}) }}
	_, _, err := get(t, transport, func(w http.ResponseWriter, _ int64) { _, _ = w.Write(bytes.Repeat([]byte("x"), 200_000)) })
	if err != nil || len(calls) != 2 || calls[0] != [2]int64{128 << 10, -1} || calls[1] != [2]int64{200_000, 200_000} {
		t.Fatalf("%v, %v", calls, err)
	}
}

func TestScrub(t *testing.T) {
	for text, want := range map[string]string{
		`Get "https://u:p@host/a?sig=x@y": failed`: `Get "https://host/a": failed`,
		"https://host/pkg@1/a":                     "https://host/pkg@1/a",
		"https://u:p/w@host/a?x":                   "https://host/a",
		"https://u:p?w@host/a":                     "https://...",
	} {
		if got := Scrub(text); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}
