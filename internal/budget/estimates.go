package budget

import (
	"math"
	"reflect"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/internal/source"
)

func writingOut(args arguments) (float64, error) {
	var s scale
	for _, arg := range args {
		if arg = held(arg); arg.Kind() == reflect.String {
			s.size += arg.Len()
		} else if arg.IsValid() {
			if err := s.add(arg.Interface(), 0); err != nil {
				return 0, err
			}
		}
	}
	return float64(s.size), nil
}

// converting is for the functions that take most memory for what they write.
func converting(args arguments) (float64, error) {
	size, err := writingOut(args)
	return 2 * size, err
}

// copyingTheTop counts text that is only held too, since a method such as Files.Get may just have made it.
func copyingTheTop(args arguments) (float64, error) {
	size := perItem
	for _, arg := range args {
		size += perSlot + ownSize(arg)
	}
	return float64(size), nil
}

func settingAKey(args arguments) (float64, error) { return copyingTheTop(args[1:]) }

// makingADict prints each key.
func makingADict(args arguments) (float64, error) {
	for i := 0; i < len(args); i += 2 {
		if _, err := writingOut(args[i : i+1]); err != nil {
			return 0, err
		}
	}
	return copyingTheTop(args)
}

// slicing shares the list, but would print a position that is no number.
func slicing(args arguments) (float64, error) { return writingOut(args[1:]) }

// merging takes each pair, since a later map is also merged into what an earlier one brought.
func merging(args arguments) (float64, error) {
	var s scale
	for i, from := range args {
		for _, into := range args[:i] {
			if err := s.addMerge(into, from, 0); err != nil {
				return 0, err
			}
		}
	}
	return float64(s.size), nil
}

// comparingPairs stands for time: uniq compares each item with all before it.
func comparingPairs(args arguments) (float64, error) {
	const pairsPerByte = 8
	size, err := writingOut(args)
	return size + items(args[0])*items(args[0])/pairsPerByte, err
}

func items(list reflect.Value) float64 {
	if list = held(list); list.Kind() == reflect.Slice {
		return float64(list.Len())
	}
	return 1
}

func numbersBetween(start, stop, step float64) float64 {
	if math.Abs(stop)+math.Abs(step) >= math.MaxInt64 {
		return math.Inf(1) // The counter could wrap around, and never reach its end.
	}
	if step == 0 {
		return 0
	}
	return max(0, (stop-start)/step)
}

func counting(args arguments) (float64, error) {
	const perNumber = 8
	if len(args) == 1 {
		return math.Abs(args.number(0)) * perNumber, nil
	}
	return numbersBetween(args.number(0), args.number(1), args.number(2)) * perNumber, nil
}

func countingAsSeq(args arguments) (float64, error) {
	if len(args) == 0 || len(args) > 3 {
		return 0, nil
	}
	start, stop := 1.0, args.number(len(args)-1)
	if len(args) > 1 {
		start = args.number(0)
	}
	step := math.Copysign(1, stop-start)
	if len(args) == 3 {
		step = args.number(1)
	}
	return numbersBetween(start, stop, step) * perItem, nil
}

func repeating(args arguments) (float64, error) { return args.number(0) * args.length(1), nil }

func indenting(args arguments) (float64, error) {
	return args.length(1) + args.number(0)*(occurrences(args.text(1), "\n")+1), nil
}

func occurrences(text, part string) float64 { return float64(strings.Count(text, part)) }

// formatting allows for widths, which pad each item of a list, and for an argument that is printed many times.
func formatting(args arguments) (float64, error) {
	format := args.text(0)
	size, err := writingOut(args[1:])
	if strings.Contains(format, "]") {
		size *= occurrences(format, "%")
	}
	if padding := widthsIn(format); padding > 0 {
		mostItems := 1.0
		for _, arg := range args[1:] {
			if kind := held(arg).Kind(); kind == reflect.Map || kind == reflect.Slice {
				mostItems = size / perItem
			}
		}
		size += padding * mostItems
	}
	return size + args.length(0), err
}

// widthsIn adds up the widths and precisions of a format's verbs.
func widthsIn(format string) float64 {
	// fmt takes no wider one from an argument.
	const widest = 1e6
	sum, width, isInVerb := 0.0, 0.0, false
	for _, c := range []byte(format) {
		if isInVerb && c >= '0' && c <= '9' {
			width = min(width*10+float64(c-'0'), 10*widest)
			continue
		}
		sum, width = sum+width, 0
		switch {
		case c == '%':
			isInVerb = !isInVerb
		case isInVerb && c == '*':
			sum += widest
		case isInVerb:
			isInVerb = strings.IndexByte("+-# .[]", c) >= 0
		}
	}
	return sum
}

func joining(args arguments) (float64, error) {
	size, err := writingOut(args)
	return size + items(args[1])*args.length(0), err
}

func replacing(args arguments) (float64, error) {
	return args.length(2) + occurrences(args.text(2), args.text(0))*args.length(1), nil
}

func wrapping(args arguments) (float64, error) {
	// A line can be half empty, where the next word did not fit.
	lines := 2 * args.length(2) / max(1, args.number(0))
	return args.length(2) + lines*args.length(1), nil
}

func splitting(args arguments) (float64, error) {
	parts := occurrences(args.text(len(args)-1), args.text(0)) + 1
	if isLimited := len(args) == 3 && args.number(1) >= 0; isLimited {
		parts = min(parts, args.number(1))
	}
	return parts * perItem, nil
}

// matches gives the memory for a pattern's matches. It runs the pattern only where a guess could be far too high.
func matches(pattern, text string, bytesEach float64) float64 {
	if atMost := float64(len(text)+1) * bytesEach; atMost < mostAtOnce/16 {
		return atMost
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return 0
	}
	return float64(len(compiled.FindAllStringIndex(text, mostAtOnce/perItem+1))) * bytesEach
}

func listingMatches(args arguments) (float64, error) {
	if wanted := args.number(2); wanted >= 0 && wanted*perItem < mostAtOnce/16 {
		return wanted * perItem, nil
	}
	return matches(args.text(0), args.text(1), perItem), nil
}

func replacingMatches(args arguments) (float64, error) {
	copies := 1 + occurrences(args.text(2), "$")
	return copies*args.length(1) + matches(args.text(0), args.text(1), perItem+args.length(2)), nil
}

func parsing(args arguments) (float64, error) {
	text, marks := args.text(0), 0.0
	for _, mark := range []string{"\n", ",", "[", "{", "- "} {
		marks += occurrences(text, mark)
	}
	return args.length(0) + marks*perItem, nil
}

// textInTOML finds strings and comments, whose brackets and dots mean nothing.
var textInTOML = regexp.MustCompile(`(?s:"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5})|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*`)

// parsingTOML allows for a parser that has no limit on nesting, and keeps the whole path of each key.
func parsingTOML(args arguments) (float64, error) {
	size, _ := parsing(args)
	var marks, brackets, dots, mostBrackets, mostDots float64
	for _, c := range []byte(textInTOML.ReplaceAllString(args.text(0), "")) {
		switch c {
		case '[', '{':
			marks, brackets = marks+1, brackets+1
		case ']', '}':
			brackets--
		case '.':
			marks, dots = marks+1, dots+1
		case '=':
			marks, dots = marks+1, 0
		case ',', '\n':
			dots = 0
		}
		mostBrackets, mostDots = max(mostBrackets, brackets), max(mostDots, dots)
	}
	longestPath := (mostBrackets + 1) * (mostDots + 1)
	return size + marks*longestPath*perSlot, nil
}

const errAliases = Exceeded("the text passed to fromYaml is nested too deep, or its aliases expand to too much; use fewer nested aliases")

func parsingYAML(args arguments) (float64, error) {
	size, _ := parsing(args)
	if text := args.text(0); size <= mostAtOnce && strings.Contains(text, "&") && strings.Contains(text, "*") {
		var document yaml.Node
		if yaml.Unmarshal([]byte(text), &document) == nil && source.CheckExpansion("", &document) != nil {
			return 0, errAliases
		}
	}
	return size, nil
}
