package field

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

var splits = []struct {
	name, text string
	want       []string
}{
	{"nothing", " \n", []string{}},
	{"one word", "hunter2\n", []string{"hunter2"}},
	{"a suffix belongs to its password", "hunter2-a_b.c+d", []string{"hunter2-a_b.c+d"}},
	{"a URL", "postgres://app:pw@db:5432/shop?a=b&c=d", []string{"postgres", "app", "pw", "db", "5432", "shop", "a", "b", "c", "d"}},
	{"a connection string", "User=app;Password='pw'", []string{"User", "app", "Password", "pw"}},
	{"an INI file", "[db]\r\npassword = pw\r\n", []string{"db", "password", "pw"}},
	{"XML", `<user name="ann">pw</user>`, []string{"user", "name", "ann", "pw", "user"}},
	{"JSON is unescaped", `{"password":"a\u002db"}`, []string{"password", "a-b"}},
	{"YAML, with its comments", "users:\n- ann # old\n", []string{"users", "#", "old", "ann"}},
	{"several documents", "a: b\n---\nc: d\n", []string{"a", "b", "c", "d"}},
	{"JSON inside JSON", `{"a":"{\"b\":\"c\\u002dd\"}"}`, []string{"a", "b", "c-d"}},
	{"broken JSON is text", `{"a": "b`, []string{"a", "b"}},
	{"base64 of several words", encoded("admin:hunter2"), []string{"admin", "hunter2"}},
	{"base64 inside JSON", `{"auth":"` + encoded("admin:hunter2") + `"}`, []string{"auth", "admin", "hunter2"}},
	{"base64 of one word stays", encoded("hunter2hunter2x"), []string{encoded("hunter2hunter2x")}},
	{"short base64 stays", encoded("ab:cde"), []string{encoded("ab:cde")}},
	{"base64 of bytes stays", encoded("\x00\x01 \x02\x03 abcdef"), []string{encoded("\x00\x01 \x02\x03 abcdef")}},
	{"a PEM block is one word", "key=" + pemText + "\nnext", []string{"key", pemText, "next"}},
	{"each block of a chain is", pemText + "\n" + pemText, []string{pemText, pemText}},
	{"a block with no end is text", "-----BEGIN KEY-----\nAAAA", []string{"-----BEGIN", "KEY-----", "AAAA"}},
}

func TestAValueIsCutIntoWords(t *testing.T) {
	for _, test := range splits {
		t.Run(test.name, func(t *testing.T) { check.Equal(t, "words", Split(test.text).Words(), test.want) })
	}
}

func TestAPasswordIsAllOfItsWords(t *testing.T) {
	for _, test := range []struct {
		name, text, value string
		// words are those that the value fills.
		words []int
		want  []string
	}{
		{"a one-word field", pwA + "\n", pwA, []int{0}, []string{pwA}},
		{"with what is glued to it", "password=x-" + pwA + "-y", pwA, []int{1}, []string{"x-" + pwA + "-y"}},
		{"in a URL", "db://app:" + pwA + "@host", pwA, []int{2}, []string{pwA}},
		{"twice in a field", "a=" + pwA + " b=" + pwA, pwA, []int{1, 3}, []string{pwA, pwA}},
		{"on two lines", "x " + pwA + "\n" + pwA + " y", pwA, []int{1, 2}, []string{pwA, pwA}},
		{"with delimiters inside", "password=ab/cd@ef port=1", "ab/cd@ef", []int{1, 2, 3}, []string{"ab/cd@ef"}},
		{"with delimiters at its ends", "password=/abcd== port=1", "/abcd==", []int{1}, []string{"/abcd=="}},
		{"with a word of punctuation", "password=ab/+/cd port=1", "ab/+/cd", []int{1, 3}, []string{"ab/+/cd"}},
		{"that looks like a document", "[ab, cd]", "[ab, cd]", []int{0, 1}, []string{"[ab, cd]"}},
		{"as one value of a document", `{"a":"ab cd","b":"x"}`, "ab cd", []int{1, 2}, []string{"ab cd"}},
		{"without a PEM block's indent", "key =\n  " + strings.ReplaceAll(pemText, "\n", "\n  "), pemText, []int{1}, []string{pemText}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var got []string
			for _, slot := range Split(test.text).Slots(config, test.words, test.value) {
				check.Equal(t, "field", slot.Field, config)
				got = append(got, slot.Text)
			}
			check.Equal(t, "slots", got, test.want)
		})
	}
}

func TestAFieldHoldsOnlyWholeWords(t *testing.T) {
	for _, test := range []struct {
		name, text, word string
		want             bool
	}{
		{"all of it", pwA + "\n", pwA, true},
		{"between delimiters", "db://app:" + pwA + "@host", pwA, true},
		{"after a longer word", pwA + "x " + pwA, pwA, true},
		{"with delimiters inside", "password=ab/cd;", "ab/cd", true},
		{"escaped in JSON", `{"password":"a\u003cb"}`, "a<b", true},
		{"encoded with others", encoded("admin:" + pwA), pwA, true},
		{"an indented PEM block", "key =\n  " + strings.ReplaceAll(pemText, "\n", "\n  "), pemText, true},
		{"made longer", "password=" + pwA + "x", pwA, false},
		{"with a prefix", "password=x-" + pwA, pwA, false},
		{"cut", "password=" + pwA[:8], pwA, false},
		{"nothing", "", "", false},
	} {
		t.Run(test.name, func(t *testing.T) { check.Equal(t, "holds", holding(t, test.text).Holds(config, test.word), test.want) })
	}
}

func FuzzSplit(f *testing.F) {
	for _, test := range splits {
		f.Add(test.text)
	}
	f.Add("a: &x [b, {c: d}]\ne: *x\n? [f]\n: g\n")
	f.Add("[a]\n  b c, d;\n\te = f&\n")
	f.Fuzz(func(t *testing.T, value string) {
		text := Split(value)
		check.Equal(t, "the first part", text.parts[0].text, value)
		checkWordsCoverTheirParts(t, text)
		for i, word := range text.Words() {
			slots := text.Slots(config, []int{i}, word)
			check.Equal(t, "slots of one word", len(slots), 1)
			check.Equal(t, "the slot's text", text.parts[slots[0].part].text[slots[0].start:slots[0].end], slots[0].Raw)
		}
	})
}

// checkWordsCoverTheirParts wants a part that was not opened to be its words in order, with only delimiters between them.
func checkWordsCoverTheirParts(t *testing.T, text *Text) {
	t.Helper()
	counted := 0
	for index, p := range text.parts {
		if p.opened {
			continue
		}
		done := 0
		for _, w := range text.words[p.firstWord:p.endWord] {
			if w.part != index || w.start < done || w.end <= w.start || w.end > len(p.text) {
				t.Fatalf("the word %+v is out of place in %q", w, p.text)
			}
			check.Equal(t, "text between words", strings.Trim(p.text[done:w.start], delimiters), "")
			word := p.text[w.start:w.end]
			if !pemBlock.MatchString(word) && slices.ContainsFunc([]byte(word), isDelimiter) {
				t.Fatalf("the word %q has a delimiter", word)
			}
			done, counted = w.end, counted+1
		}
		check.Equal(t, "text after the last word", strings.Trim(p.text[done:], delimiters), "")
	}
	check.Equal(t, "words in parts", counted, len(text.words))
}
