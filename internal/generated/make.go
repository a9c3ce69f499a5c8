package generated

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/sprig/v3"
	"golang.org/x/crypto/bcrypt"

	"github.com/rendergate/rendergate/internal/source"
)

func (c Call) id() ID {
	id := ID{Release: c.Release, Key: c.Key}
	if class := classOf(c.Function); class == Certificate || class == Derived {
		args := make([]any, len(c.Args))
		for i, arg := range c.Args {
			// A CA is known by its certificate, because its key may not be at hand.
			if ca, isCA := arg.(Pair); isCA {
				arg = strings.TrimSpace(ca.Cert)
			}
			args[i] = arg
		}
		text, err := json.Marshal(args)
		if err != nil {
			text = fmt.Append(nil, args...)
		}
		id.Args = source.Digest(text)
	}
	return id
}

// signer gives the CA of a call that signs a certificate.
func (c Call) signer() (Pair, bool) {
	for _, arg := range c.Args {
		if ca, isCA := arg.(Pair); isCA {
			return ca, true
		}
	}
	return Pair{}, false
}

// selfSigned gives a call that signs a certificate, without its CA.
func (c Call) selfSigned() Call {
	c.Function = strings.Replace(c.Function, "genSigned", "genSelfSigned", 1)
	c.Args = slices.DeleteFunc(slices.Clone(c.Args), func(arg any) bool {
		_, isCA := arg.(Pair)
		return isCA
	})
	return c
}

// givenKey is the private key that a call such as genCAWithKey was given, or "".
func (c Call) givenKey() string {
	if !strings.HasSuffix(c.Function, "WithKey") {
		return ""
	}
	key, _ := c.Args[len(c.Args)-1].(string)
	return key
}

// make draws from the system's random source. A throwaway value skips the slow
// RSA and bcrypt work, and must never be committed.
func (c Call) make(now time.Time, throwaway bool) (Pair, error) {
	function, args := c.Function, c.Args
	switch {
	case function == "now":
		return Pair{Cert: now.UTC().Format(time.RFC3339Nano)}, nil
	case function == "shuffle":
		// Recording the order instead of the result keeps the input out of the lock.
		return Pair{Cert: rand.Text()}, nil
	case function == "randInt":
		return randomInt(args)
	case throwaway && (function == "bcrypt" || function == "htpasswd"):
		return quickHash(args)
	case throwaway && function == "genPrivateKey":
		args = []any{"ecdsa"}
	case throwaway && classOf(function) == Certificate && !strings.HasSuffix(function, "WithKey"):
		key, err := callSprig("genPrivateKey", []any{"ecdsa"})
		if err != nil {
			return Pair{}, err
		}
		function, args = function+"WithKey", append(args[:len(args):len(args)], key.Cert)
	}
	return callSprig(function, args)
}

func bounds(args []any) (low, high int) {
	low, _ = args[0].(int)
	high, _ = args[1].(int)
	return low, high
}

func randomInt(args []any) (Pair, error) {
	low, high := bounds(args)
	if high-low <= 0 {
		return Pair{}, errors.New("invalid argument to Intn")
	}
	offset, err := rand.Int(rand.Reader, big.NewInt(int64(high-low)))
	if err != nil {
		return Pair{}, err
	}
	return Pair{Cert: fmt.Sprint(int64(low) + offset.Int64())}, nil
}

func quickHash(args []any) (Pair, error) {
	hash, err := bcrypt.GenerateFromPassword([]byte(rand.Text()), bcrypt.MinCost)
	if len(args) == 2 {
		return Pair{Cert: fmt.Sprintf("%s:%s", args[0], hash)}, err
	}
	return Pair{Cert: string(hash)}, err
}

// callSprig goes through reflection because Sprig exports neither its functions
// nor its certificate type. A plain string comes back as Cert.
func callSprig(name string, args []any) (Pair, error) {
	function := reflect.ValueOf(sprig.TxtFuncMap()[name])
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		if ca, isCA := arg.(Pair); isCA {
			in[i] = fill(function.Type().In(i), ca)
		} else {
			in[i] = reflect.ValueOf(arg)
		}
	}
	out := function.Call(in)
	if err, failed := out[len(out)-1].Interface().(error); failed {
		return Pair{}, err
	}
	if pair, isPair := PairOf(out[0].Interface()); isPair {
		return pair, nil
	}
	return Pair{Cert: out[0].String()}, nil
}

func fill(certificateType reflect.Type, pair Pair) reflect.Value {
	return reflect.ValueOf(pair).Convert(certificateType)
}

// PairOf reads a certificate as Sprig's buildCustomCert or our own functions give it.
func PairOf(value any) (Pair, bool) {
	given, wanted := reflect.ValueOf(value), reflect.TypeFor[Pair]()
	if !given.IsValid() || !given.CanConvert(wanted) {
		return Pair{}, false
	}
	pair, isPair := given.Convert(wanted).Interface().(Pair)
	return pair, isPair
}

// ForTemplate gives a certificate in Sprig's own type, which a chart can test
// for with typeOf.
func (v Value) ForTemplate() any {
	pair := Pair{Cert: v.Text, Key: v.PrivateKey}
	if pair.Key == "" {
		pair.Key = MissingKey
	}
	return fill(reflect.TypeOf(sprig.TxtFuncMap()["genCA"]).Out(0), pair).Interface()
}
