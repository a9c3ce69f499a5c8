package secrets

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/settings"
)

// This file words a refusal. It leads with the policy that suits the GitOps tool, as
// lines to paste, and offers nothing that the caller may not choose.

const mostListed = 30

func (p Policy) refusal(refused []field.ID, findings Findings, hints []string) string {
	material := NewMaterial(findings.List())
	var listed []string
	for _, id := range refused {
		listed = append(listed, fmt.Sprintf("  %s: %s", material.Show(id), findings.Fields[id].What))
	}
	if listed = slices.Compact(listed); len(listed) > mostListed {
		listed = append(listed[:mostListed], fmt.Sprintf("  and %d more", len(listed)-mostListed))
	}
	paragraphs := []string{fmt.Sprintf("refusing to write secret material in clear (secrets policy: %s):", p.Name), strings.Join(listed, "\n")}

	var first, later []string
	if slices.ContainsFunc(refused, field.ID.InSecret) {
		first, later = p.encryptingPolicies()
	}
	outcome := "Nothing was written."
	if slices.ContainsFunc(refused, func(id field.ID) bool { return !id.InSecret() }) {
		outcome += " The policy sealed or sops encrypts only a Secret's data, so the other fields need another way."
	}
	paragraphs = append(paragraphs, outcome)
	for _, name := range first {
		paragraphs = append(paragraphs, p.setUp(name)...)
	}
	heading := "Other ways out:"
	if len(first) == 0 {
		heading = "Choose one way out:"
	}
	ways := slices.Concat(waysToAvoid(refused, findings, hints), p.waysToEncrypt(first, later), p.waysToExpose(refused, material))
	return strings.Join(append(paragraphs, heading, strings.Join(ways, "\n")), "\n\n")
}

// encryptingPolicies gives those that the caller may move to: the ones that suit the GitOps tool, and the rest.
func (p Policy) encryptingPolicies() (first, later []string) {
	if settings.Encrypts(p.Name) || p.weakest == settings.Refuse {
		return nil, nil
	}
	if bindsCaller(p.weakest) && !p.flags.hasCertificate() {
		return []string{settings.Sops}, nil
	}
	switch p.appliedBy {
	case settings.ArgoCD:
		return []string{settings.Sealed}, []string{settings.Sops}
	case settings.Flux:
		return []string{settings.Sops}, []string{settings.Sealed}
	}
	return []string{settings.Sealed, settings.Sops}, nil
}

func (p Policy) settingsFile() string { return cmp.Or(p.file, settings.FileName) }

// setUp gives the paragraphs that lead from nothing to a promotion under one policy.
func (p Policy) setUp(name string) []string {
	const certificate, identity = "sealing.crt", "~/rendergate.agekey"
	opening := "For Flux, encrypt it with SOPS, and give Flux the identity of a recipient."
	if name == settings.Sealed {
		opening = "For Argo CD, seal it for the cluster's Sealed Secrets controller."
	}
	var commands []string
	lines := []string{"secrets:", "  policy: " + name}
	isServed := p.weakest != ""
	if name == settings.Sealed && (!isServed || !p.flags.hasCertificate()) {
		commands = append(commands, "kubeseal --fetch-cert > "+phrase.ShellWord(path.Join(path.Dir(p.settingsFile()), certificate)))
		lines = append(lines, "  certificate: "+certificate)
	}
	switch own := p.ownRecipient(); {
	case isServed && len(p.flags.Recipients) > 0:
	case isServed:
		lines = append(lines, "  recipients: [age1...]    # the public key of this caller's ageKey")
	case own != "":
		lines = append(lines, "  recipients: ["+own+"]")
	default:
		commands = append(commands, "age-keygen -o "+identity, "export SOPS_AGE_KEY_FILE="+identity)
		lines = append(lines, "  recipients: [age1...]    # the public key that age-keygen prints")
	}

	paragraphs := []string{opening + " Put this in " + p.settingsFile() + ":", indented(lines)}
	if len(commands) > 0 {
		paragraphs = []string{opening + " In the repository's root, run:", indented(commands), "and put this in " + p.settingsFile() + ":", indented(lines)}
	}
	if isServed {
		paragraphs = append(paragraphs, fmt.Sprintf(`Then send "secrets": %q with the request.`, name))
	}
	return paragraphs
}

func indented(lines []string) string { return "    " + strings.Join(lines, "\n    ") }

// ownRecipient gives the public key of an identity that the user has already, or "".
func (p Policy) ownRecipient() string {
	if p.Identities == nil || p.weakest != "" {
		return ""
	}
	return p.Identities.OnlyRecipient()
}

func waysToAvoid(refused []field.ID, findings Findings, hints []string) []string {
	var ways []string
	if slices.ContainsFunc(refused, func(id field.ID) bool { return findings.Decrypted[id] && !id.InSecret() }) {
		ways = append(ways, "  - If a decrypted value is no secret, keep it in a file that is not encrypted, or leave it out of the file's encrypted_regex.")
	}
	ways = append(ways, "  - Make the Secret elsewhere, and name it in the chart's existing-secret setting.")
	if len(hints) > 0 {
		ways = append(ways, "    Values that look like one: "+strings.Join(hints, ", "))
	}
	return ways
}

func (p Policy) waysToEncrypt(first, later []string) []string {
	recipient := " --age-recipient " + cmp.Or(p.ownRecipient(), "age1...")
	flags := map[string]string{settings.Sealed: "--secrets sealed --sealed-cert sealing.crt" + recipient, settings.Sops: "--secrets sops" + recipient}
	described := map[string]string{
		settings.Sealed: "Seal it for a Sealed Secrets controller", settings.Sops: "Encrypt it with SOPS, which Argo CD reads only through a plugin",
	}
	var ways []string
	for _, name := range later {
		ways = append(ways, "  - "+described[name]+": "+p.howToChoose(name, flags[name]))
	}
	if len(first) > 0 && p.mayUseFlags() {
		ways = append(ways, "  - Do as above with flags, in each run:")
		for _, name := range first {
			ways = append(ways, "      "+flags[name])
		}
	}
	return ways
}

// mayUseFlags is false on a server, and where a file sets a policy that no flag can weaken.
func (p Policy) mayUseFlags() bool { return !p.fixed && p.weakest == "" }

func (p Policy) howToChoose(name, flags string) string {
	switch {
	case p.mayUseFlags():
		return flags
	case p.fixed:
		return "set `policy: " + name + "` in " + p.file
	}
	return fmt.Sprintf(`send "secrets": %q with the request`, name)
}

func (p Policy) waysToExpose(refused []field.ID, material Material) []string {
	if bindsCaller(p.weakest) {
		return []string{"  - Have the server's file give this caller a weaker secrets.weakest than " + p.weakest + "."}
	}
	ways := []string{"  - Allow these objects in clear, in " + p.settingsFile() + ":", "      secrets:", "        allow:"}
	for _, id := range refused {
		shown := material.Shown(id).Object
		ways = append(ways, fmt.Sprintf("        - {kind: %s, name: %s}", shown.Kind, object.WithoutHash(cmp.Or(shown.Name, shown.GenerateName))))
	}
	return append(slices.Compact(ways), "  - Commit all of it in clear: "+p.howToChoose(settings.Plain, "--secrets plain"))
}
