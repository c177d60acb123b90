# Sourced by each rig. What a rig downloads and builds stays in its folder under build/rigs, which git ignores.
root=$(cd "$(dirname "$0")/../.." && pwd)
rig=$root/build/rigs/$(basename "$0")
python=$root/.venv/bin/python
mkdir -p "$rig"

# debian PACKAGE...: installs those that are missing.
debian() {
    [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed)" = $# ] && return
    as_root=
    [ "$(id -u)" = 0 ] || as_root=sudo
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

"$root/scripts/test" --version >/dev/null
