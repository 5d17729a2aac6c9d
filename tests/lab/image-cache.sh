# shellcheck shell=bash
# What the scripts that build an image share: each image is built once, in the lab's cache.

# begin_image NAME [INPUT]...: if the cache has the image, prints its file's path and exits. Otherwise it enters
# an empty directory, for the caller to fill. The file is named after the contents of the scripts and of each INPUT,
# so that an edit of any of them gives a new image.
begin_image() {
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/flink-admission-lab
  scripts=$(dirname "$(readlink -f "$0")")
  archive=$cache/$1-$(cat "$0" "$scripts"/{java-root,pack-image} "${@:2}" | cksum | cut -d' ' -f1).tar
  mkdir -p "$cache"
  exec 9>"$archive.lock"
  flock 9
  [[ ! -e $archive ]] || { echo "$archive"; exit; }

  root=$(mktemp -d)
  trap 'rm -rf "$root"' EXIT
  cd "$root" || exit
}

# finish_image REFERENCE CONFIG_JSON: packs that directory, and prints its file's path.
finish_image() {
  "$scripts/pack-image" "$1" "$root" "$archive.part" "$2"
  mv "$archive.part" "$archive"
  echo "$archive"
}
