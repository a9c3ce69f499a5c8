package property_test

import (
	"fmt"
	"strings"

	"github.com/rendergate/rendergate/test/harness"
)

// This file writes a chart as a person would: templates, and a stage's values.

const (
	namespace = "shop"
	// leakKey is the ConfigMap key or the environment variable that has a leak.
	leakKey = "LOGIN"
)

// files are by their paths from the checkout.
func (c chart) files() map[string]string {
	const templates = harness.ChartDir + "templates/"
	app := header("ConfigMap", "app")
	if c.checksum {
		covered := c.secrets[0].file + ".yaml"
		app += `  annotations: {checksum: {{ include (print $.Template.BasePath "/` + covered + `") $ | sha256sum | quote }} }` + "\n"
	}
	files := map[string]string{templates + "app.yaml": app, harness.Stage + "/values.yaml": c.values()}
	for i, s := range c.secrets {
		files[templates+s.file+".yaml"] += c.template(i)
	}
	return files
}

func (c chart) values() string {
	var text strings.Builder
	for _, f := range c.fields {
		fmt.Fprintf(&text, "%s: {enabled: %v, length: %d, host: %s, items: [%s]}\n", f.id, f.enabled, f.length, f.host, strings.Join(f.items, ", "))
	}
	return text.String()
}

func header(kind, name string) string {
	return "---\napiVersion: v1\nkind: " + kind + "\nmetadata:\n  name: " + name + "\n  namespace: " + namespace + "\n"
}

// template has one Secret, which is left out if it has no key, and the leaks of its fields.
func (c chart) template(index int) string {
	s := c.secrets[index]
	var preamble, keys, leaked string
	anyKey := "false false"
	for _, f := range c.fields {
		if f.secret != index {
			continue
		}
		preamble += f.preamble(s)
		if !f.onlyLeaked {
			keys += f.ifEnabled(f.entry(s))
			anyKey += " " + f.value("enabled")
		}
		if f.leak != noLeak {
			leaked += f.ifEnabled(f.leakedObject())
		}
	}
	section := "stringData:\n"
	if s.underData {
		section = "data:\n"
	}
	return preamble + "{{- if or " + anyKey + " }}\n" + header("Secret", s.name) + section + keys + "{{- end }}\n" + leaked
}

func (f field) value(name string) string { return "$.Values." + f.id + "." + name }

func (f field) ifEnabled(text string) string {
	return "{{- if " + f.value("enabled") + " }}\n" + text + "{{- end }}\n"
}

// draw is an expression that makes one password.
func (f field) draw() string {
	length := "(int " + f.value("length") + ")"
	switch f.encoding {
	case encoded:
		return "(randAlphaNum " + length + " | b64enc)"
	case cut:
		return "(randAlphaNum 64 | trunc " + length + ")"
	case hashed:
		return "(randAlphaNum " + length + " | sha256sum)"
	default:
		return "(randAlphaNum " + length + ")"
	}
}

// preamble sets the field's variable, or defines the text that its Secret encodes.
func (f field) preamble(s secret) string {
	variable := "$" + f.variable
	switch {
	case f.readBack:
		live := fmt.Sprintf(`lookup "v1" "Secret" %q %q | dig "data" %q "" | b64dec`, namespace, s.name, f.key)
		return fmt.Sprintf("{{- %[1]s := %[2]s }}\n{{- if not %[1]s }}{{ %[1]s = %[3]s }}{{ end }}\n", variable, live, f.draw())
	case f.variable != "":
		return "{{- " + variable + " := " + f.draw() + " }}\n"
	case s.underData:
		return `{{- define "` + f.id + `" }}` + "\n" + f.text() + "\n{{- end }}\n"
	default:
		return ""
	}
}

// entry is the field's key and value in its Secret.
func (f field) entry(s secret) string {
	key := "  " + f.key + ": "
	switch {
	case f.variable != "" && s.underData:
		return key + "{{ " + f.expression() + " | b64enc }}\n"
	case f.variable != "":
		return key + "{{ " + f.expression() + " | quote }}\n"
	case s.underData:
		return key + `{{ include "` + f.id + `" $ | trim | b64enc }}` + "\n"
	default:
		return key + "|-\n    " + strings.ReplaceAll(f.text(), "\n", "\n    ") + "\n"
	}
}

// expression gives the content of a field whose password is in a variable.
func (f field) expression() string {
	format := strings.NewReplacer("PASSWORD", "%[1]s", "HOST", "%[2]s").Replace(f.layout.format)
	return fmt.Sprintf("printf %q $%s %s", format, f.variable, f.value("host"))
}

// text gives the content of a field that draws its passwords where they are used.
func (f field) text() string {
	one := strings.NewReplacer("PASSWORD", "{{ "+f.draw()+" }}", "HOST", "{{ "+f.value("host")+" }}", "ITEM", "{{ . }}").Replace(f.layout.format)
	switch f.layout.list {
	case named:
		return "{{- range " + f.value("items") + " }}\n" + one + "\n{{- end }}"
	case bare:
		return "{{- range until (len " + f.value("items") + ") }}\n" + one + "\n{{- end }}"
	case collected:
		members := `"username" . "password" ` + f.draw()
		if strings.Contains(f.layout.format, "HOST") {
			members += ` "host" ` + f.value("host")
		}
		add := "{{ $all = append $all (dict " + members + ") }}"
		return "{{ $all := list }}{{ range " + f.value("items") + " }}" + add + "{{ end }}{{ toJson $all }}"
	default:
		return one
	}
}

func (f field) leakedObject() string {
	value := "{{ " + f.expression() + " | quote }}"
	if f.leak == toEnv {
		return header("Pod", f.id) + "spec:\n  containers:\n  - name: app\n    env:\n    - name: " + leakKey + "\n      value: " + value + "\n"
	}
	return header("ConfigMap", f.id) + "data:\n  " + leakKey + ": " + value + "\n"
}
