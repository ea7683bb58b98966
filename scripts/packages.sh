# shellcheck shell=bash
# Installs missing system packages for the other scripts. Each need names Debian's and Ubuntu's package.

missing=()

# need PACKAGE COMMAND...: PACKAGE is missing unless COMMAND succeeds.
need() {
  local package=$1
  shift
  "$@" >/dev/null 2>&1 || missing+=("$package")
}

has_postgres() { command -v initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb'; }

has_library() {
  [[ $(uname) == Darwin && $1 == libOpenCL* ]] || grep -qF "$1" <<<"$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p)"
}

need_to_build() {
  if ! command -v cargo >/dev/null; then
    echo "Rust is missing: install it from https://rustup.rs and run this again." >&2
    exit 1
  fi
  need gcc command -v cc
  need libc6-dev cc -E -x c -include stdio.h /dev/null
}

install_missing() {
  ((${#missing[@]})) || return 0
  echo "These packages are missing and will be installed: ${missing[*]}" >&2
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get. Install its equivalents of those Debian packages, and run this again." >&2
    exit 1
  fi
  if [[ -t 0 && -z ${CI:-} ]]; then
    read -r -p "Install them now? [Y/n] " answer
    [[ -z $answer || $answer == [Yy]* ]] || exit 1
  fi
  if ! "${as_root[@]}" true; then
    echo "That takes root. Have an admin run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
  missing=()
}
