package options

import "slices"

// All gives every option, in the order of the help.
func All() []Option {
	return slices.Concat(general(), destination(), cluster(), carried(), earlierSource(), consent(), checks(), resources(), credentials())
}

// Commands lists the commands that a step can run.
func Commands() []string {
	return []string{Render, Promote, Verify, Diff, Drift, Status, Rollback, Remove, Values, Stages, Report}
}

// These groups of commands share options.

func carrying() []string   { return []string{Render, Promote, Verify, Diff, Values} }
func rendering() []string  { return append(carrying(), Rollback) }
func inCluster() []string  { return append(rendering(), Drift) }
func working() []string    { return append(inCluster(), Status, Remove) }
func committing() []string { return []string{Promote, Rollback, Remove} }

func general() []Option {
	return []Option{
		{Key: "command", Help: "What to run. Default: promote.",
			Choices: Commands(), Commands: Commands(), NoFlag: true, field: func(r *Run) any { return &r.Command }},
		{Key: "stages", Help: "Folders with a kustomization, or patterns such as */stages/prod. For the stages command, the one folder to search.",
			Commands: append(working(), Stages), HTTP: true, NoFlag: true, field: func(r *Run) any { return &r.Config.Stages }},
		{Key: "files", Help: "The JSON reports to merge, or patterns such as reports/*.json.",
			Commands: []string{Report}, NoFlag: true, field: func(r *Run) any { return &r.Files }},
		{Key: "root", Value: "DIR", Help: "Read no source outside this folder. Default: the enclosing checkout, else the current folder.",
			Commands: append(working(), Stages), field: func(r *Run) any { return &r.Config.Root }},
		{Key: "output", Value: "FORMAT", Help: "The report's format. Default: text.",
			Choices: []string{"text", "json", "markdown"}, Commands: Commands(), field: func(r *Run) any { return &r.Output }},
		{Key: "reportFile", Value: "FILE", Help: "Also write the JSON report to this file.",
			Commands: append(working(), Report), field: func(r *Run) any { return &r.ReportFile }},
		{Key: "verbose", Help: "Also list what the report would fold or only count, such as ignored fields.",
			Commands: append(working(), Report), HTTP: true, field: func(r *Run) any { return &r.Verbose }},
	}
}

func destination() []Option {
	inGit := []string{Promote, Verify, Diff, Drift, Status, Rollback, Remove, Values}
	return []Option{
		{Key: "out", Value: "PATH", Help: "The folder of the rendered manifests. With a branch, a path in its tree. drift, status and remove take several.",
			Commands: working(), HTTP: true, field: func(r *Run) any { return &r.Config.Out }},
		{Key: "branch", Value: "NAME", Help: "Use this branch and touch no work tree. promote creates a missing one, as an orphan.",
			Commands: inGit, HTTP: true, field: func(r *Run) any { return &r.Config.Branch }},
		{Key: "startFrom", Value: "BRANCH", Help: "Start a missing --branch from this one, as a pull request needs.",
			Commands: committing(), HTTP: true, field: func(r *Run) any { return &r.Config.StartFrom }},
		{Key: "repo", Value: "URL", Help: "The repository that holds the branch. Default: the source's.",
			Commands: inGit, HTTP: true, field: func(r *Run) any { return &r.Config.Repo }},
		{Key: "layout", Value: "NAME", Help: "How the files are named. Default: kargo.", Choices: []string{"kargo", "kustomize", "single"},
			Commands: []string{Render, Promote, Verify}, HTTP: true, field: func(r *Run) any { return &r.Config.Layout }},
		{Key: "push", Help: "Push the commit. Never forces.",
			Commands: committing(), field: func(r *Run) any { return &r.Config.Push }},
		{Key: "dryRun", Help: "Do all but write, and report as the real run would.",
			Commands: committing(), HTTP: true, field: func(r *Run) any { return &r.Config.DryRun }},
		{Key: "message", Value: "TEXT", Help: "The commit message. Default: one that says what changed.",
			Commands: committing(), HTTP: true, field: func(r *Run) any { return &r.Config.Message }},
		{Key: "author", Value: "'NAME <EMAIL>'", Help: "The commit's author. Default: git's configured one.",
			Commands: committing(), HTTP: true, field: func(r *Run) any { return &r.Config.Author }},
	}
}

func cluster() []Option {
	return []Option{
		{Key: "kubeconfig", Value: "FILE", Help: "The live cluster's kubeconfig. Default: as kubectl finds it. A step also takes its content.",
			Commands: inCluster(), field: func(r *Run) any { return &r.Config.Kubeconfig }},
		{Key: "context", Value: "NAME", Help: "The kubeconfig's context. Default: its current one.",
			Commands: inCluster(), field: func(r *Run) any { return &r.Config.Context }},
		{Key: "inCluster", Help: "Use the pod's own service account and cluster.",
			Commands: inCluster(), field: func(r *Run) any { return &r.Config.InCluster }},
		{Key: "snapshot", Value: "DIR", Help: "A folder of YAML or JSON objects that stands in for the cluster.",
			Commands: rendering(), field: func(r *Run) any { return &r.Config.Snapshot }},
		{Key: "offline", Help: "Use no cluster, as helm template does: lookup finds nothing.",
			Commands: rendering(), field: func(r *Run) any { return &r.Config.Offline }},
		{Key: "namespace", Value: "NAME", Help: "The namespace to use where the source names none.",
			Commands: inCluster(), HTTP: true, field: func(r *Run) any { return &r.Config.Namespace }},
		{Key: "qps", Value: "N", Help: "The most requests a second to each API server.",
			Commands: inCluster(), field: func(r *Run) any { return &r.Config.QPS }},
	}
}

func carried() []Option {
	return []Option{
		{Key: "chartVersion", Value: "[RELEASE:]VERSION", Help: "Use this version of a chart.",
			Commands: carrying(), HTTP: true, field: func(r *Run) any { return &r.Config.ChartVersion }},
		{Key: "image", Value: "NAME=REF", Help: "Replace an image, as kustomize edit set image does.",
			Commands: carrying(), HTTP: true, field: func(r *Run) any { return &r.Config.Image }},
		{Key: "set", Value: "[RELEASE:]KEY=VALUE", Help: "Set a chart's value, as Helm's --set does.",
			Commands: carrying(), HTTP: true, field: func(r *Run) any { return &r.Config.Set }},
		{Key: "setString", Value: "[RELEASE:]KEY=VALUE", Help: "Set a chart's value to a string, as Helm's --set-string does.",
			Commands: carrying(), HTTP: true, field: func(r *Run) any { return &r.Config.SetString }},
		{Key: "carried", Value: "CHOICE", Help: "What to do with what the last promotion carried and this one leaves out.", Choices: []string{"keep", "drop"},
			Commands: carrying(), HTTP: true, field: func(r *Run) any { return &r.Config.Carried }},
	}
}

func earlierSource() []Option {
	return []Option{
		{Key: "from", Value: "NAME", Help: "Take the source commit, the chart versions and the images that the sibling stage NAME has.",
			Commands: []string{Promote}, HTTP: true, field: func(r *Run) any { return &r.Config.From }},
		// A server's request has a field of this name already, whose commit means the same.
		{Key: "source", Value: "REF", Help: "Render this commit instead of the work tree.",
			Commands: []string{Render, Promote, Verify, Values}, field: func(r *Run) any { return &r.Config.Source }},
		{Key: "to", Value: "COMMIT", Help: "The promotion to go back to. Default: the latest with another source or other carried inputs.",
			Commands: []string{Rollback}, HTTP: true, field: func(r *Run) any { return &r.Config.To }},
		{Key: "currentSettings", Help: "With an earlier source, take ignore and secrets from the work tree's rendergate.yaml.",
			Commands: []string{Promote, Rollback}, HTTP: true, field: func(r *Run) any { return &r.Config.CurrentSettings }},
		{Key: "recordedSource", Help: "Use the lock's source commit and what it carried, so that only the cluster's answers are new.",
			Commands: []string{Promote, Verify, Values}, HTTP: true, field: func(r *Run) any { return &r.Config.RecordedSource }},
	}
}

func consent() []Option {
	writing := []string{Render, Promote, Rollback}
	guarded := []string{Render, Promote, Verify, Rollback}
	return []Option{
		{Key: "adopt", Help: "Take over a folder that holds other manifests or another stage's lock, and keep the cluster's live passwords.",
			Commands: writing, HTTP: true, field: func(r *Run) any { return &r.Config.Adopt }},
		{Key: "newCluster", Help: "Accept another cluster than the lock's.",
			Commands: writing, HTTP: true, field: func(r *Run) any { return &r.Config.NewCluster }},
		{Key: "regenerate", Value: "RELEASE[:KEY]|all", Help: "Replace generated passwords and certificates.",
			Commands: writing, HTTP: true, field: func(r *Run) any { return &r.Config.Regenerate }},
		{Key: "secrets", Value: "POLICY", Help: "What to do with secret material in written files. Default: rendergate.yaml's policy, else refuse.",
			Choices:  []string{"refuse", "sealed", "sops", "plain"},
			Commands: guarded, HTTP: true, field: func(r *Run) any { return &r.Config.Secrets }},
		{Key: "ageRecipient", Value: "KEY", Help: "Encrypt for this age public key, under the sops or the sealed policy.",
			Commands: guarded, HTTP: true, field: func(r *Run) any { return &r.Config.AgeRecipient }},
		{Key: "sealedCert", Value: "FILE", Help: "Seal for this certificate, from kubeseal --fetch-cert, under the sealed policy.",
			Commands: guarded, field: func(r *Run) any { return &r.Config.SealedCert }},
	}
}

func checks() []Option {
	return []Option{
		{Key: "strict", Help: "Fail on a carried input that matches nothing or hides an edit, an unknown values key, or a hook with no appliedBy.",
			Commands: []string{Render, Promote, Verify}, HTTP: true, field: func(r *Run) any { return &r.Config.Strict }},
		{Key: "checkApply", Help: "Dry-run the objects on the API server first, and exit 1 if it rejects one.",
			Commands: []string{Promote, Verify, Rollback}, HTTP: true, field: func(r *Run) any { return &r.Config.CheckApply }},
		{Key: "history", Help: "Also list the earlier promotions.",
			Commands: []string{Status}, HTTP: true, field: func(r *Run) any { return &r.Config.History }},
		{Key: "explain", Help: "Add a comment to each value that says where it was set.",
			Commands: []string{Values}, field: func(r *Run) any { return &r.Config.Explain }},
		{Key: "ifChanged", Help: "Skip the render when the lock proves that nothing it depends on has changed.",
			Commands: []string{Verify}, HTTP: true, field: func(r *Run) any { return &r.Config.IfChanged }},
		{Key: "drift", Help: "Also compare the cluster's objects with the commit.",
			Commands: []string{Verify}, HTTP: true, field: func(r *Run) any { return &r.Config.Drift }},
		{Key: "wait", Value: "DURATION", Help: "Poll for this long until the cluster matches the commit.",
			Commands: []string{Verify, Drift}, HTTP: true, field: func(r *Run) any { return &r.Config.Wait }},
		{Key: "patch", Help: "Print only the Kustomize patches that put the drift into the source.",
			Commands: []string{Drift}, HTTP: true, field: func(r *Run) any { return &r.Config.Patch }},
		{Key: "base", Value: "REF", Help: "The revision to compare the work tree with.",
			Commands: []string{Diff}, field: func(r *Run) any { return &r.Config.Base }},
		{Key: "changedSince", Value: "REF", Help: "List only the stages that read a file changed since this revision.",
			Commands: []string{Stages}, field: func(r *Run) any { return &r.Config.ChangedSince }},
	}
}

func resources() []Option {
	return []Option{
		{Key: "timeout", Value: "DURATION", Help: "The time limit for each stage. Default: 5m.",
			Commands: working(), HTTP: true, field: func(r *Run) any { return &r.Config.Timeout }},
		{Key: "jobs", Value: "N", Help: "How many stages to work on at once. Default: one a core.",
			Commands: working(), field: func(r *Run) any { return &r.Config.Jobs }},
		{Key: "shard", Value: "I/N", Help: "Take only part I of N of the stages. I counts from 0.",
			Commands: append(working(), Stages), HTTP: true, field: func(r *Run) any { return &r.Config.Shard }},
		{Key: "cacheDir", Value: "DIR", Help: "Where to keep downloads. Default: the user's cache folder, else a temporary one.",
			Commands: inCluster(), field: func(r *Run) any { return &r.Config.CacheDir }},
		{Key: "plainHttp", Help: "Allow charts to be fetched without TLS.",
			Commands: rendering(), field: func(r *Run) any { return &r.Config.PlainHTTP }},
	}
}

// Every command takes the credentials, so that the steps of one pipeline can share them.
func credentials() []Option {
	list := []Option{
		{Key: "ageKey", Help: "The age identity that opens the lock, encrypted Secrets and encrypted inputs.", Credential: "SOPS_AGE_KEY", marks: []string{"AGE-SECRET-KEY-"}},
		{Key: "gitToken", Help: "A token for git over HTTPS."},
		{Key: "gitUsername", Help: "The user name for git over HTTPS."},
		{Key: "gitPassword", Help: "The password for git over HTTPS."},
		{Key: "gitHosts", Help: "The hosts that may be sent the git token or password, separated by commas."},
		{Key: "sshKey", Help: "A private key for git over SSH.", marks: []string{"-----BEGIN "}},
		{Key: "sshKnownHosts", Help: "known_hosts lines for git over SSH.", marks: []string{" ssh-", " ecdsa-", " sk-"}},
		{Key: "signingKey", Help: "An SSH or OpenPGP private key that signs the commits.", marks: []string{"-----BEGIN "}},
		{Key: "signingPassphrase", Help: "The signing key's passphrase."},
		{Key: "chartHost", Help: "The chart repository or registry that gets the chart user name and password."},
		{Key: "chartUsername", Help: "The user name for the chart host."},
		{Key: "chartPassword", Help: "The password or token for the chart host."},
		{Key: "chartCredentials", Help: "Logins for several chart hosts, as a Docker config.json.", marks: []string{`"auths"`}},
		{Key: "caCert", Help: "More CA certificates to trust: PEM, or the path of a PEM file.", marks: []string{"-----BEGIN "}},
	}
	for i := range list {
		option := &list[i]
		option.Commands, option.NoFlag = Commands(), true
		if option.Credential == "" {
			option.Credential = option.Variable()
		}
	}
	return list
}
