package diff

import (
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"strconv"
)

// Equal reports whether two decoded values are the same. Numbers compare by
// value, so 1 equals 1.0. "1" and 1, null and missing, and {} and missing all differ.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case string:
		b, ok := b.(string)
		return ok && a == b
	case map[string]any:
		b, ok := b.(map[string]any)
		if !ok || len(a) != len(b) {
			return false
		}
		for key, value := range a {
			if other, ok := b[key]; !ok || !Equal(value, other) {
				return false
			}
		}
		return true
	case []any:
		b, ok := b.([]any)
		if !ok || len(a) != len(b) {
			return false
		}
		for i := range a {
			if !Equal(a[i], b[i]) {
				return false
			}
		}
		return true
	case int64:
		if b, ok := b.(int64); ok {
			return a == b
		}
	}
	if number := numberText(a); number != "" {
		return number == numberText(b)
	}
	return reflect.DeepEqual(a, b)
}

// numberText spells equal numbers alike whatever their Go type, without
// rounding a large integer through a float. Anything else gives "".
func numberText(value any) string {
	switch n := value.(type) {
	case int:
		return strconv.Itoa(n)
	case int32:
		return strconv.FormatInt(int64(n), 10)
	case int64:
		return strconv.FormatInt(n, 10)
	case uint64:
		return strconv.FormatUint(n, 10)
	case float64:
		switch {
		case n == 0:
			return "0"
		case n == math.Trunc(n):
			return strconv.FormatFloat(n, 'f', 0, 64)
		}
		return strconv.FormatFloat(n, 'e', -1, 64)
	case json.Number:
		if whole, ok := new(big.Int).SetString(n.String(), 10); ok {
			return whole.String()
		}
		if f, err := n.Float64(); err == nil {
			return numberText(f)
		}
	}
	return ""
}
