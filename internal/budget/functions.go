package budget

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"text/template"
)

// An estimate is the memory that a call would take, in bytes.
type estimate func(args arguments) (float64, error)

// estimateFor gives nil for a function that makes nothing. Any that is not
// named here, such as a new one of Helm's, is taken to write out all that it gets.
func estimateFor(function string) estimate {
	if rest, isStrict := strings.CutPrefix(function, "must"); isStrict {
		function = strings.ToLower(rest[:1]) + rest[1:]
	}
	switch function {
	case "all", "any", "coalesce", "default", "dig", "empty", "first", "get", "hasKey", "kindIs", "kindOf", "last",
		"ternary", "typeIs", "typeIsLike", "typeOf", "unset":
		return nil
	case "append", "chunk", "compact", "concat", "initial", "keys", "list", "omit", "pick", "pluck", "prepend", "push",
		"rest", "reverse", "tuple", "values":
		return copyingTheTop
	case "set":
		return settingAKey
	case "dict":
		return makingADict
	case "slice":
		return slicing
	case "merge", "mergeOverwrite":
		return merging
	case "html", "js", "toToml", "toYaml", "toYamlPretty", "urlquery":
		return converting
	case "uniq":
		return comparingPairs
	case "until", "untilStep":
		return counting
	case "seq":
		return countingAsSeq
	case "repeat":
		return repeating
	case "indent", "nindent":
		return indenting
	case "printf":
		return formatting
	case "join":
		return joining
	case "replace":
		return replacing
	case "wrapWith":
		return wrapping
	case "split", "splitList", "splitn":
		return splitting
	case "regexFindAll", "regexSplit":
		return listingMatches
	case "regexReplaceAll", "regexReplaceAllLiteral":
		return replacingMatches
	case "fromJson", "fromJsonArray":
		return parsing
	case "fromToml":
		return parsingTOML
	case "fromYaml", "fromYamlArray":
		return parsingYAML
	}
	return writingOut
}

// emptyForACycle are the functions that give "" in Helm for a value that contains itself.
var emptyForACycle = []string{"toJson", "toPrettyJson", "toYaml"}

// Bound gives functions of the same types, which refuse a call that would take too much.
func (b *Budget) Bound(functions template.FuncMap) template.FuncMap {
	bounded := make(template.FuncMap, len(functions))
	for name, function := range functions {
		bounded[name] = function
		if cost := estimateFor(name); cost != nil {
			bounded[name] = b.bound(name, reflect.ValueOf(function), cost)
		}
	}
	return bounded
}

// bound refuses by a panic, since not every function can give an error. text/template makes that the call's error.
func (b *Budget) bound(name string, function reflect.Value, cost estimate) any {
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		size, err := cost(flatten(args, function.Type().IsVariadic()))
		switch {
		case errors.Is(err, errCycle) && slices.Contains(emptyForACycle, name):
			return []reflect.Value{reflect.ValueOf("")}
		case err != nil:
			panic(err)
		case size > mostAtOnce:
			panic(errAtOnce)
		}
		results := call(args)
		made := ownSize(results[0])
		if kind := held(results[0]).Kind(); kind == reflect.Map || kind == reflect.Slice {
			made = int(size)
		}
		if err := b.Made(made); err != nil {
			panic(err)
		}
		return results
	}).Interface()
}

// arguments are a call's, which text/template has checked against the function's types.
type arguments []reflect.Value

func flatten(args []reflect.Value, isVariadic bool) arguments {
	if !isVariadic {
		return args
	}
	last := args[len(args)-1]
	flat := append(make(arguments, 0, len(args)+last.Len()), args[:len(args)-1]...)
	for i := range last.Len() {
		flat = append(flat, last.Index(i))
	}
	return flat
}

func (a arguments) number(i int) float64 { return float64(a[i].Int()) }
func (a arguments) text(i int) string    { return a[i].String() }
func (a arguments) length(i int) float64 { return float64(a[i].Len()) }
