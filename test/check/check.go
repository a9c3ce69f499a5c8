// Package check holds the assertions that tests share. Each ends the test when it fails.
package check

import (
	"reflect"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
)

// Token is the one that test servers ask for. No error may show it.
const Token = "s3cr3t-t0ken"

// NoError fails the test on an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Value takes a call's two results and gives the first: check.Value(os.Getwd())(t).
func Value[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		NoError(t, err)
		return value
	}
}

// Equal compares deeply, so a nil slice is not an empty one.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// Contains wants each part in text.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

// Lacks wants no part in text.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("do not want %q in:\n%s", part, text)
		}
	}
}

// Error wants an error whose message has each part, and does not show Token.
func Error(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	Contains(t, err.Error(), parts...)
	Lacks(t, err.Error(), Token)
}

// ErrorHiding is Error for a message that must not show a secret.
func ErrorHiding(t testing.TB, err error, secret string, parts ...string) {
	t.Helper()
	Error(t, err, parts...)
	Lacks(t, err.Error(), secret)
}

// Kind is Error for an error of one kind.
func Kind(t testing.TB, err error, want fault.Kind, parts ...string) {
	t.Helper()
	Error(t, err, parts...)
	Equal(t, "the kind of "+err.Error(), fault.KindOf(err), want)
}
