package secrets

import (
	"encoding/base64"
	"testing"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/test/check"
)

const (
	checksumField = "Deployment web spec.template.metadata.annotations.checksum"
	envValue      = "Deployment web spec.template.spec.containers[name=web].env[name=TOKEN].value"
	hash          = "9f86d081884c7d65"
)

func drawn(function, text string) generated.Value {
	return generated.Value{ID: generated.ID{Release: "web", Key: "s.yaml/value/" + function}, Text: text}
}

func classifyValue(value generated.Value, trace Trace) Findings {
	return Classify(Traces{Fresh: indexOf(), Generated: []ValueTrace{{Value: value, Text: trace}}})
}

func TestARandomValueIsSecretAnywhereButInANameOrLabel(t *testing.T) {
	for where, want := range map[string]bool{
		inSecret:    true,
		inConfigMap: true,
		envValue:    true,
		"Pod web spec.containers[name=a].args[0]": true,
		"Database db spec.password":               true,
		"Database db spec.username":               true,
		"Database db spec.labelsPassword":         true,
		"ConfigMap app data.name":                 true,
		"ConfigMap app data.userName":             true,
		"ConfigMap app binaryData.name":           true,

		"Job run metadata.name":                                  false,
		"Job run metadata.namespace":                             false,
		"Secret db metadata.labels.run":                          false,
		`Job run metadata.annotations["example.com/id"]`:         false,
		"Deployment web spec.template.metadata.annotations.roll": false,
		"Deployment web spec.selector.matchLabels.run":           false,
		"Service web spec.selector.run":                          false,
		"Pod web spec.volumes[name=a].secret.secretName":         false,
	} {
		t.Run(where, func(t *testing.T) {
			value := drawn("randAlphaNum(12)", password)
			findings := classifyValue(value, moves(password, where))
			check.Equal(t, "the value is secret", findings.Values[value.ID].Secret, want)
			check.Equal(t, "the field is secret", len(findings.Fields) == 1, want)
		})
	}
}

func TestWhatMakesAGeneratedValueSecret(t *testing.T) {
	const name = "Job run metadata.name"
	random, wasSecret := drawn("randAlphaNum(12)", password), drawn("randAlphaNum(12)", password)
	wasSecret.Secret = true
	secondWord := moves("9QmZ", envValue)
	secondWord.Words[0].Index = 1
	inLongWord := moves("a-long-prefix-Xk3v", envValue)
	inLongWord.Words[0].Varying = "Xk3v"
	for _, test := range []struct {
		name   string
		value  generated.Value
		trace  Trace
		secret bool
		fields []string
	}{
		{"8 characters", random, moves(password[:8], envValue), true, []string{envValue}},
		{"7 characters", random, moves(password[:7], envValue), false, nil},
		{"8 characters in two words", random, moves("Xk3v", envValue).With(secondWord), true, []string{envValue}},
		{"the same 4 twice", random, moves("Xk3v", envValue, envValue), false, nil},
		{"a few in a long word", random, inLongWord, false, nil},
		{"one character in a Secret", random, moves("X", inSecret), true, []string{inSecret}},
		{"a reference to a name", random, moves("run-xk3v9qmz7rtw", name).With(moves(password, envValue)), false, nil},
		{"more than a name shows", random, moves("run-xk3v9", name).With(moves(password, envValue)), true, []string{envValue, name}},
		{"a name that a Secret holds too", random, moves(password, inSecret, name), true, []string{name, inSecret}},
		{"a Secret that the cluster supplies for now", random, Trace{InSecret: true}, true, nil},
		{"it was secret once", wasSecret, moves(password, name), true, []string{name}},
		{"its checksum stays public", random, moves(password, inSecret).With(movesChecksum(hash, checksumField)), true, []string{inSecret}},
		{"it is not used", random, Trace{}, false, nil},
		{"a time", drawn("now", "2030-01-02T03:04:05Z"), moves("2030-01-02T03", envValue), false, nil},
		{"a time in a Secret", drawn("now", "2030-01-02T03:04:05Z"), moves("2030", inSecret), true, []string{inSecret}},
		{"a private key, even in an annotation", drawn("genPrivateKey(rsa)", privateKeyPEM), moves(privateKeyPEM, checksumField), true, []string{checksumField}},
		{"a private key that shows nowhere", drawn("genPrivateKey(rsa)", privateKeyPEM), Trace{}, true, nil},
		{"a certificate, even in a Secret", drawn("genCA", certificatePEM), moves(certificatePEM, inSecret, inConfigMap), false, nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			findings := classifyValue(test.value, test.trace)
			check.Equal(t, "secret", findings.Values[test.value.ID].Secret, test.secret)
			check.Equal(t, "fields", findings.List(), test.fields)
		})
	}
}

func TestPunctuationCountsInAValueThatStandsWhole(t *testing.T) {
	const text = "a/+:b@(c"
	trace := moves("a", inConfigMap).With(moves("b", inConfigMap)).With(moves("c", inConfigMap))
	fresh := indexOf(manifest(t, "ConfigMap app", `data: {url: "`+text+`"}`))
	findings := Classify(Traces{Fresh: fresh, Generated: []ValueTrace{{Value: drawn("randAscii(8)", text), Text: trace}}})
	check.Equal(t, "fields", findings.List(), []string{inConfigMap})
}

func TestACertificatesKeyIsSecret(t *testing.T) {
	ca := drawn("genCA", certificatePEM)
	ca.PrivateKey = privateKeyPEM
	traced := ValueTrace{Value: ca, Text: moves(certificatePEM, inConfigMap), Key: moves(privateKeyPEM, envValue).With(movesChecksum(hash, checksumField))}
	check.Equal(t, "fields", Classify(Traces{Fresh: indexOf(), Generated: []ValueTrace{traced}}).List(), []string{envValue})
}

func TestAHashThatServesAsAPasswordIsNoChecksum(t *testing.T) {
	for _, test := range []struct {
		name       string
		trace      Trace
		wordHashes []string
		want       []string
	}{
		{"the hash of a value that shows nowhere", movesChecksum(hash, envValue), []string{hash}, []string{envValue}},
		{"a part of that hash", movesChecksum(hash[:10], envValue), []string{hash}, []string{envValue}},
		{"that hash in an annotation", movesChecksum(hash, checksumField), []string{hash}, nil},
		{"the hash of a document", movesChecksum(hash, envValue), nil, nil},
		{"the hash of a Secret's value", moves(password, inSecret).With(movesChecksum(hash, envValue)), []string{hash}, []string{inSecret}},
	} {
		t.Run(test.name, func(t *testing.T) {
			traced := []ValueTrace{{Value: drawn("randAlphaNum(12)", password), Text: test.trace}}
			findings := Classify(Traces{Fresh: indexOf(), Generated: traced, Checksums: []string{hash}, WordHashes: test.wordHashes})
			check.Equal(t, "fields", findings.List(), test.want)
		})
	}

	fresh := indexOf(manifest(t, "ConfigMap app", "data: {url: "+hash+"}"))
	traced := []ValueTrace{{Value: drawn("randAlphaNum(12)", password), Text: moves(hash, inSecret).With(movesChecksum(hash, inConfigMap))}}
	check.Equal(t, "a copy of a Secret's hash", Classify(Traces{Fresh: fresh, Generated: traced, Checksums: []string{hash}}).List(), []string{inConfigMap, inSecret})
}

func TestWhatMakesDataSecret(t *testing.T) {
	for _, test := range []struct {
		name string
		data DataTrace
		want []string
	}{
		{"a cluster Secret's, however short", DataTrace{OfSecret: true, Trace: moves("x", inConfigMap)}, []string{inConfigMap}},
		{"a cluster Secret's, in a label", DataTrace{OfSecret: true, Trace: moves("x", "Pod web metadata.labels.a")}, []string{"Pod web metadata.labels.a"}},
		{"its checksum", DataTrace{OfSecret: true, Trace: movesChecksum(hash, checksumField)}, nil},
		{"an ignored file that reaches a Secret", DataTrace{Trace: moves(password, inSecret, inConfigMap)}, []string{inConfigMap, inSecret}},
		{"an ignored file that reaches none", DataTrace{Trace: moves(password, inConfigMap)}, nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			check.Equal(t, "fields", Classify(Traces{Fresh: indexOf(), Data: []DataTrace{test.data}}).List(), test.want)
		})
	}
}

func TestWhatMakesASetValueSecret(t *testing.T) {
	set := inputs.Set{Key: "pw", Value: "abc", AsString: true}
	tail := inputs.Set{Key: "tailofthesecret", Value: "=", AsString: true, After: "pw"}
	tailOfAnother := inputs.Set{Key: "unknown", Value: "1", AsString: true, After: "replicas"}
	secretSet := SetTrace{Set: set, Trace: moves("abc", inSecret)}
	for _, test := range []struct {
		name   string
		traces []SetTrace
		want   []SetFinding
	}{
		{"it reaches a Secret", []SetTrace{secretSet}, []SetFinding{{Set: set, Shown: true}}},
		{"it reaches none", []SetTrace{{Set: set, Trace: moves("abc", envValue)}}, nil},
		{"it once did", []SetTrace{{Set: set, WasSecret: true}}, []SetFinding{{Set: set}}},
		{"the tail after a comma", []SetTrace{secretSet, {Set: tail}}, []SetFinding{{Set: set, Shown: true}, {Set: tail}}},
		{"a second key that sets something", []SetTrace{secretSet, {Set: tail, Trace: moves("=", envValue)}}, []SetFinding{{Set: set, Shown: true}}},
		{"the tail of another option", []SetTrace{secretSet, {Set: tailOfAnother}}, []SetFinding{{Set: set, Shown: true}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			check.Equal(t, "sets", Classify(Traces{Fresh: indexOf(), Sets: test.traces}).Sets, test.want)
		})
	}
}

func TestWhatASecretGoesIntoIsSecretToo(t *testing.T) {
	hashed, item, ca := drawn("bcrypt", "x"), drawn("randAlpha(3)", "abc"), drawn("genCA", certificatePEM)
	query := cluster.Query{APIVersion: "v1", Kind: "ConfigMap", Name: password}
	trace := Trace{Feeds: []generated.ID{hashed.ID, ca.ID}, Relabels: []generated.ID{item.ID}, Questions: []cluster.Query{query}}
	for _, isSecret := range []bool{true, false} {
		findings := Classify(Traces{
			Fresh: indexOf(), Generated: []ValueTrace{{Value: hashed}, {Value: item}, {Value: ca}},
			Data: []DataTrace{{OfSecret: isSecret, Trace: trace}},
		})
		check.Equal(t, "a hash of it", findings.Values[hashed.ID].Secret, isSecret)
		check.Equal(t, "a value with it in its key", findings.Values[item.ID].Secret, isSecret)
		check.Equal(t, "that key", findings.Values[item.ID].SecretKey, isSecret)
		check.Equal(t, "a lookup by it", findings.Questions[query], isSecret)
		check.Equal(t, "a certificate made with it", findings.Values[ca.ID].Secret, false)
	}
}

func TestACopyThatNoTraceShowsIsFoundByItsText(t *testing.T) {
	for fields, want := range map[string][]string{
		"data: {url: 'db://app:" + password + "@db'}":                                   {inConfigMap},
		"data: {url: " + base64.StdEncoding.EncodeToString([]byte("a:"+password)) + "}": {inConfigMap},
		"spec: {" + password + ": {a: b}}":                                              {"ConfigMap app spec." + password + "~"},
		"data: {url: " + other + "}":                                                    nil,
	} {
		fresh := indexOf(manifest(t, "ConfigMap app", fields))
		traced := []ValueTrace{{Value: drawn("randAlphaNum(12)", password), Text: Trace{InSecret: true}}}
		check.Equal(t, "a generated value in "+fields, Classify(Traces{Fresh: fresh, Generated: traced}).List(), want)
		check.Equal(t, "cluster data in "+fields, Classify(Traces{Fresh: fresh, Data: []DataTrace{{OfSecret: true, Sought: []string{password}}}}).List(), want)
	}
}
