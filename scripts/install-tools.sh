#!/bin/sh
# Installs the programs that tests and lint run into .tools/bin: those named as
# arguments, or all that tests need. A program that is there at its pinned version
# is left alone.
set -eu
cd "$(dirname "$0")/.."

KUBERNETES=1.34.3
ETCD=3.4.16
SOPS=3.13.1
GNUPG=2.5.18
OPENSSH=10.5p1
ACTIONLINT=1.7.12
GOLANGCI_LINT=2.12.2
SETUP_ENVTEST=0.25.3
: "${KUBERNETES_DOWNLOADS:=https://dl.k8s.io/release}"
: "${MICROMAMBA:=micromamba}"
: "${TOOLS_DIR:=$PWD/.tools}"

mkdir -p "$TOOLS_DIR/bin" "$TOOLS_DIR/stamps"
# Programs are renamed into place from here, so a running test never sees half of one.
staging=$(mktemp -d "$TOOLS_DIR/staging.XXXXXX")
trap 'rm -rf "$staging"' EXIT
trap 'exit 2' INT TERM

fail() {
	echo "install-tools: $*" >&2
	exit 1
}

has_micromamba() { command -v "$MICROMAMBA" >/dev/null 2>&1; }

module_version() { go -C tools list -m -f '{{.Version}}' "$1"; }

# from_module NAME PACKAGE LINKER_FLAGS
from_module() { go -C tools build -ldflags "-s -w $3" -o "$staging/$1" "$2"; }

# from_conda NAME PACKAGE=VERSION
from_conda() {
	prefix=$TOOLS_DIR/conda/$(echo "$2" | tr '=' '-')
	if [ ! -x "$prefix/bin/$1" ]; then
		rm -rf "$prefix"
		"$MICROMAMBA" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$2"
	fi
	ln -s "$prefix/bin/$1" "$staging/$1"
}

# from_conda_or_go NAME PACKAGE=VERSION GO_PACKAGE@VERSION
from_conda_or_go() {
	if has_micromamba; then from_conda "$1" "$2"; else GOBIN=$staging go install "$3"; fi
}

# from_conda_or_path NAME PACKAGE=VERSION
from_conda_or_path() {
	if has_micromamba; then
		from_conda "$1" "$2"
	else
		ln -s "$(command -v "$1")" "$staging/$1" 2>/dev/null || fail "cannot get $1; install it, or micromamba"
	fi
}

from_envtest() {
	assets=$(go run "sigs.k8s.io/controller-runtime/tools/setup-envtest@v$SETUP_ENVTEST" \
		use "${KUBERNETES%.*}.x" --bin-dir "$TOOLS_DIR/envtest" --print path) ||
		fail "cannot get $1; install micromamba, or set KUBEBUILDER_ASSETS to a folder that holds it"
	ln -s "$assets/$1" "$staging/$1"
}

from_kubernetes_release() {
	url=$KUBERNETES_DOWNLOADS/v$KUBERNETES/bin/$(go env GOOS)/$(go env GOARCH)/$1
	{ curl -fsSL --retry 3 -o "$staging/$1" "$url" && wanted=$(curl -fsSL --retry 3 "$url.sha256"); } ||
		fail "cannot download $url; install micromamba, or put $1 in KUBEBUILDER_ASSETS"
	got=$(sha256sum "$staging/$1" 2>/dev/null || shasum -a 256 "$staging/$1")
	[ "${got%% *}" = "${wanted%% *}" ] || fail "$url does not match its checksum; try again"
	chmod +x "$staging/$1"
}

in_assets() { [ -n "${KUBEBUILDER_ASSETS:-}" ] && [ -x "$KUBEBUILDER_ASSETS/$1" ]; }

# from_kubernetes NAME PACKAGE=VERSION
from_kubernetes() {
	if in_assets "$1"; then
		ln -s "$(cd "$KUBEBUILDER_ASSETS" && pwd)/$1" "$staging/$1"
	elif has_micromamba; then
		from_conda "$1" "$2"
	elif [ "$1" = kube-controller-manager ]; then
		# envtest's archives leave this one out.
		from_kubernetes_release "$1"
	else
		from_envtest "$1"
	fi
}

fetch() {
	case $1 in
	helm)
		# Unstamped, Helm claims Kubernetes 1.20, which many charts refuse.
		minor=$(module_version k8s.io/client-go | cut -d. -f2)
		from_module helm helm.sh/helm/v3/cmd/helm "\
			-X helm.sh/helm/v3/internal/version.version=$(module_version helm.sh/helm/v3) \
			-X helm.sh/helm/v3/pkg/chartutil.k8sVersionMajor=1 -X helm.sh/helm/v3/pkg/chartutil.k8sVersionMinor=$minor \
			-X helm.sh/helm/v3/pkg/lint/rules.k8sVersionMajor=1 -X helm.sh/helm/v3/pkg/lint/rules.k8sVersionMinor=$minor"
		;;
	helm4)
		from_module helm4 helm.sh/helm/v4/cmd/helm "-X helm.sh/helm/v4/internal/version.version=$(module_version helm.sh/helm/v4)"
		;;
	kustomize)
		from_module kustomize sigs.k8s.io/kustomize/kustomize/v5 \
			"-X sigs.k8s.io/kustomize/api/provenance.version=$(module_version sigs.k8s.io/kustomize/kustomize/v5)"
		;;
	sealed-secrets-controller)
		from_module sealed-secrets-controller ./sealedsecrets ""
		module=$(go -C tools list -m -f '{{.Dir}}' github.com/bitnami/sealed-secrets)
		cat "$module/helm/sealed-secrets/crds/bitnami.com_sealedsecrets.yaml" >"$TOOLS_DIR/bin/sealed-secrets-crd.yaml"
		;;
	golangci-lint)
		from_conda_or_go golangci-lint "golangci-lint=$GOLANGCI_LINT" "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$GOLANGCI_LINT"
		;;
	kube-apiserver | kube-controller-manager) from_kubernetes "$1" "kubernetes-server=$KUBERNETES" ;;
	kubectl) from_kubernetes kubectl "kubernetes-client=$KUBERNETES" ;;
	etcd) from_kubernetes etcd "etcd=$ETCD" ;;
	gpg) from_conda_or_path gpg "gnupg=$GNUPG" ;;
	ssh-keygen) from_conda_or_path ssh-keygen "openssh=$OPENSSH" ;;
	sops) from_conda_or_go sops "go-sops=$SOPS" "github.com/getsops/sops/v3/cmd/sops@v$SOPS" ;;
	actionlint) from_conda_or_go actionlint "actionlint=$ACTIONLINT" "github.com/rhysd/actionlint/cmd/actionlint@v$ACTIONLINT" ;;
	*) fail "$1 is not a tool that this script installs" ;;
	esac
}

# pin prints text that changes whenever a program must be installed again.
pin() {
	case $1 in
	golangci-lint) echo "$GOLANGCI_LINT" ;;
	helm | helm4 | kustomize) echo "$(go env GOVERSION) $(cksum <tools/go.mod)" ;;
	sealed-secrets-controller) echo "$(go env GOVERSION) $(cat tools/go.mod tools/sealedsecrets/main.go | cksum)" ;;
	sops) echo "$SOPS" ;;
	gpg) echo "$GNUPG" ;;
	ssh-keygen) echo "$OPENSSH" ;;
	actionlint) echo "$ACTIONLINT" ;;
	*) if in_assets "$1"; then echo "$KUBEBUILDER_ASSETS"; else echo "$KUBERNETES $ETCD"; fi ;;
	esac
}

[ $# -gt 0 ] || set -- kube-apiserver kube-controller-manager kubectl etcd sops gpg ssh-keygen actionlint kustomize helm helm4 sealed-secrets-controller
for name; do
	stamp=$TOOLS_DIR/stamps/$name
	if [ -x "$TOOLS_DIR/bin/$name" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$(pin "$name")" ]; then
		continue
	fi
	echo "Installing $name"
	fetch "$name"
	[ -x "$staging/$name" ] || fail "$name is missing from its package"
	mv -f "$staging/$name" "$TOOLS_DIR/bin/$name"
	pin "$name" >"$stamp"
done
