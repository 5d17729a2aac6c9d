# shellcheck shell=sh
# Fills new volumes from the pod's own image. The arguments come in threes:
#   copy FOLDER VOLUME     what the image has in FOLDER, leaving what VOLUME already has
#   enable OPT PLUGIN      the one jar in OPT that is named after the folder PLUGIN, linked into it
# Each entry appears through a rename, so a rerun after a kill is safe.
set -eu
fail() { echo "error: $*" >&2; exit 1; }
copy() {
  for from in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    to=$2/${from##*/} part=$2/.flink-admission
    [ -e "$from" ] || [ -L "$from" ] || continue
    rm -rf "$part"
    [ -e "$to" ] || [ -L "$to" ] && continue
    errors=$(LC_ALL=C cp -RP "$from" "$part" 2>&1) ||
      case $errors in *"Permission denied") echo "$errors" ;; *) fail "cannot copy $from: $errors" ;; esac
    if [ -e "$part" ] || [ -L "$part" ]; then mv "$part" "$to"; fi
  done
}
enable() {
  opt=$1 to=$2 name=${2##*/} part=${2%/*}/.flink-admission
  [ ! -e "$to" ] || return 0
  stem=${name#flink-}
  set --
  for jar in "$opt/flink-$stem"-[0-9]*.jar "$opt/flink-$stem.jar" "$opt/$name"; do
    [ ! -f "$jar" ] || set -- "$@" "$jar"
  done
  [ $# -gt 0 ] || fail "plugin $name: the image has no $opt/flink-$stem-VERSION.jar. Check the name, or download it as $stem@VERSION."
  [ $# -eq 1 ] || fail "plugin $name: several jars match: $*. Name one by its whole file name."
  rm -rf "$part"
  mkdir -p "$part"
  ln -s "$1" "$part"
  mv "$part" "$to"
}
while [ $# -gt 0 ]; do "$1" "$2" "$3"; shift 3; done
