# Installs the Debian 12 packages that a script needs. Source this file.

build_packages=(
  cmake ninja-build ccache g++ clang-22 clang-tools-22 lld-22
  llvm-22-dev llvm-22-tools libmlir-22-dev mlir-22-tools libzstd-dev libomp-22-dev
  libboost-dev libboost-context-dev libcli11-dev nlohmann-json3-dev libfast-float-dev
  zlib1g-dev libpng-dev libgtest-dev python3
)
test_packages=(
  python3-pytest python3-pytest-xdist python3-numpy
  make pkgconf gfortran zsh python3-dev python3-venv python3-scipy python3-matplotlib
)
lint_packages=(git clang-format-22 clang-tidy-22 python3-venv)

# Where tools that Debian lacks are kept between runs.
tools_dir=${XDG_CACHE_HOME:-$HOME/.cache}/hpk-tools

is_debian_12() {
  [[ -r /etc/os-release && $(. /etc/os-release && echo "$ID ${VERSION_ID-}") == "debian 12" ]]
}

# Debian 12 has LLVM 22 in its security suite alone, and a minimal root does not list that suite.
# sources_with_security prints apt's main list with the suite added, from the mirror in use.
sources_with_security() {
  local mirror
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
  cat /etc/apt/sources.list 2>/dev/null || true
  [[ -z $mirror ]] || printf '\ndeb %s-security bookworm-security main\n' "${mirror%/}"
}

# install_missing PACKAGE...
install_missing() {
  if ! is_debian_12; then
    echo "This is not Debian 12, so nothing is installed. Needed, by Debian's names: $*" >&2
    return
  fi

  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "error: packages are missing, and so is sudo. As root, run:" >&2
      echo "  apt-get update && apt-get install ${missing[*]}" >&2
      return 1
    fi
    sudo=(sudo)
  fi
  echo "Installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}" >&2
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get) sources='' status=0
  "${apt[@]}" update
  if [[ -z $(apt-get indextargets 'Codename: bookworm-security') ]]; then
    echo "Using the suite bookworm-security too, which has LLVM 22. apt's settings stay as they are." >&2
    sources=$(mktemp --suffix .list)
    sources_with_security >"$sources"
    apt+=(-o "Dir::Etc::SourceList=$sources")
    "${apt[@]}" update ||
      echo "warning: if LLVM 22 is not found, add bookworm-security to apt's sources" >&2
  fi
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" || status=$?
  rm -f "$sources"
  return $status
}

# install_from_pypi VENV REQUIREMENT...: makes that virtual environment, unless it has just these.
install_from_pypi() {
  local venv=$1
  shift
  [[ $(cat "$venv/installed" 2>/dev/null) != "$*" ]] || return 0
  echo "Installing into $venv: $*" >&2
  python3 -m venv --clear "$venv" && "$venv/bin/pip" install --quiet "$@" &&
    echo "$*" >"$venv/installed"
}
