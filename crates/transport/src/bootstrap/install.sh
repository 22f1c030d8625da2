# shellcheck shell=sh disable=SC2154,SC3067
# Runs on a node whose cache lacks this build. The launcher sets the variables that describe the build, calls _find
# with the cache folders, and executes $_found. Names start with _ so that none is one the login shell exported.

_kept_builds=10

_say() { printf '%s%s\n' "$_mark" "$*"; }

# OpenSSL, where there is one, is several times faster: it uses the processor's SHA instructions.
_intact() { [ "$(openssl dgst -sha256 -r <"$1")" = "$_hash *stdin" ] || [ "$(sha256sum <"$1")" = "$_hash  -" ]; }

_present() { [ -O "$1" ] && [ -x "$1" ]; }

# Old builds go, least recently used first, and so do the parts of copies that were cut short.
_prune() (
  cd "$1" || exit
  _seen=1
  # shellcheck disable=SC2012
  ls -tu | while read -r _old; do
    case $_old in "$_build" | *[!0-9a-f]*) continue ;; esac
    _seen=$((_seen + 1))
    [ "$_seen" -le "$_kept_builds" ] || rm -f "$_old"
  done
  find . -name '.part.*' -mtime +0 -exec rm -f {} +
)

# Asks for the binary piece by piece on descriptor 3, and prints it.
_receive() {
  _left=$_size
  while [ "$_left" -gt 0 ]; do
    _say send >&3
    head -c "$((_left < _piece ? _left : _piece))" || return
    _left=$((_left - _piece))
  done
}

# Puts the build in the folder $1, or sets $_why.
_store() {
  _why="$1 is not a folder of this user's own"
  [ ! -h "$1" ] || return
  _why="cannot write to $1"
  [ -d "$1" ] || (umask 077 && mkdir -p "$1") || return
  [ -O "$1" ] && chmod 700 "$1" && _part=$(mktemp "$1/.part.XXXXXXXX") || return
  _why="$1 does not allow programs"
  chmod 700 "$_part" && [ -x "$_part" ] || return
  # Making a file refreshes NFS's view of the folder, so another node's copy may show only now.
  _present "$1/$_build" && _intact "$1/$_build" && return
  _why="no room in $1"
  { _receive | { cat >"$_part" || { cat >/dev/null && false; }; }; } 3>&1 || return
  _why="the copy in $1 has the wrong SHA-256, or sha256sum is missing"
  if ! _intact "$_part"; then
    # A short copy means that the launcher has gone, so no other folder is worth making.
    [ "$(wc -c <"$_part")" -lt "$_size" ] && rm -f "$_part" && exit 1
    return 1
  fi
  # A sound entry is never replaced: over NFS that would pull the file from under the nodes that run it.
  _why="cannot write to $1"
  ln "$_part" "$1/$_build" || { _present "$1/$_build" && _intact "$1/$_build"; } || mv -f "$_part" "$1/$_build" || return
  _prune "$1"
  return 0
}

# Finds or makes a copy of the build that runs here, or sets $_fault.
_own_build() {
  _here=$(uname -m)
  _fault="unfit the node is $_here, and this build is for $_machine"
  [ "$_here" = "$_machine" ] || return
  _fault="unfit the node lacks $_loader, so it has no glibc"
  [ -e "$_loader" ] || return
  _fault=
  for _cache; do
    _found=$_cache/$_build _part=
    [ "$_trust" = yes ] && [ ! -h "$_cache" ] && [ -O "$_cache" ] && _present "$_found" && return
    _store "$_cache" 2>/dev/null
    _stored=$?
    [ -z "$_part" ] || rm -f "$_part"
    if [ "$_stored" = 0 ]; then
      _fault=$("$_found" --version 2>&1 </dev/null) && return
      _fault=$(printf '%s\n' "$_fault" | head -n 1)
      _fault="unfit ${_fault#"$_found: "}"
      _fault="${_fault% (required by*} (the node has $(getconf GNU_LIBC_VERSION))"
      return 1
    fi
    _fault="${_fault:-nocache}${_fault:+,} $_why"
  done
  return 1
}

_find() {
  trap 'rm -f "${_part-}"; exit 1' HUP PIPE TERM
  _own_build "$@" && return
  for _found in "$(command -v rlaunch)" "$_origin" "${HOME-}/.cargo/bin/rlaunch" "${HOME-}/.local/bin/rlaunch"; do
    [ -x "$_found" ] && [ "$("$_found" --agent 2>/dev/null </dev/null | head -n 1)" = "$_greeting" ] && return
  done
  _say "$_fault"
  exit 1
}
