# Written by `ao init`, and removed by `ao init --remove`. The hooks of this clone reach AgentOps through it.
#
#   gate.sh after HOOK SCRIPT ARGUMENT...   run the hook's own script, and then the gate
#   gate.sh declared HOOK ARGUMENT...       the hook in git's config: run the gate unless the hook's file will
#   gate.sh repair FOLDER                   put the gate back if another tool rewrote the hooks, or the clone moved

here=${0%/*}
marker='^# >>> agentops'

# A GUI client may give its hooks a PATH with nothing but git on it.
standard() {
  PATH=$PATH:/usr/bin:/bin "$@"
}

has_agentops() {
  # Starting Python takes time, and the command beside it is proof enough.
  [ -x "$1" ] && { [ -e "${1%/*}/agentops" ] || "$1" -I -c 'import agentops' 2>/dev/null; }
}

# The noted interpreter may be a container's, or may have moved with the clone.
find_python() {
  noted=$(git config agentops.python)
  python=$noted
  has_agentops "$python" && return
  python=$here/../$(git config agentops.pythonInClone)
  [ -f "$python" ] && has_agentops "$python" && return
  for program in agentops ao; do
    python=$("$program" doctor --interpreter 2>/dev/null </dev/null) && has_agentops "$python" && return
  done
  echo "agentops: $noted is gone; run: ao init" >&2
  return 1
}

# `ao doctor` asks this way. It always fails, so that nothing else runs and nothing gets past.
answer_trial() {
  [ -n "${AGENTOPS_TRIAL-}" ] || return 0
  find_python && "$python" -I -c 'import agentops.hook.git; print("agentops: trial answered")' >&2
  exit 1
}

# Git gives the refs of a push once, and two programs need them. A pipe would complain of one that does not read.
with_refs() {
  if [ -z "$refs" ]; then
    "$@" </dev/null
  else
    "$@" <<REFS
$refs
REFS
  fi
}

read_refs() {
  refs=
  if [ "$hook" = pre-push ]; then refs=$(standard cat); fi
}

run_script() {
  AGENTOPS_CHAINED=$script "$script" "$@"
}

# `ao validate` notes a tree that the gate allows, and what some refs held then. The names of the refs follow.
# Unless all is exactly as noted, the gate is asked.
is_remembered() {
  [ "$hook" = pre-commit ] && [ ! -e "$here/../shallow" ] && [ -z "${AGENTOPS_BORROWED_LEDGER-}" ] || return
  # Each new event is written to the journal, and still counts if a forced fetch has put the refs back.
  for journal in "$here"/../agentops/local/journal-*; do
    [ ! "$journal" -nt "$here/answer" ] || return
  done
  { read -r tree && read -r noted && now=$(git cat-file --batch-check='%(objectname)'); } <"$here/answer" || return
  set -- $now
  [ -n "$noted" ] && [ "$*" = "$noted" ] &&
    git --no-replace-objects diff-index --cached --quiet --ita-invisible-in-index --ignore-submodules=none "$tree" --
}

run_gate() {
  [ "${AGENTOPS_HOOKS_DISABLED-}" = 1 ] && exit 0
  is_remembered 2>/dev/null && exit 0
  find_python || exit
  with_refs "$python" -I -m agentops.hook "$hook" "$@"
}

# This is asked whenever git writes its index, so the usual case starts no program.
opens_with_block() {
  { read -r line && read -r line; } <"$1" && case $line in "# >>> agentops"*) ;; *) false ;; esac
}

has_gate() {
  [ -x "$1" ] || return
  opens_with_block "$1" && return
  standard grep -q "$marker" "$1" && return
  # pre-commit and prek run this file first.
  standard grep -q hook-impl "$1" && [ -x "$1.legacy" ] && opens_with_block "$1.legacy"
}

forwarding_is_right() {
  if [ -d "$here/../agentops-hooks" ]; then
    IFS= read -r location <"$here/location" && [ "$location" -ef "$here" ]
  else
    # A pull may bring husky, which takes the hooks over at the next `npm install`.
    [ ! -d .husky ] || [ -e .pre-commit-config.yaml ] || [ -e prek.toml ]
  fi
}

is_whole() {
  forwarding_is_right && has_gate "$1/pre-commit" && has_gate "$1/pre-merge-commit" && has_gate "$1/pre-push"
}

case $1 in
after)
  hook=$2 script=$3
  shift 3
  answer_trial
  read_refs
  with_refs run_script "$@" || exit
  run_gate "$@"
  ;;
declared)
  hook=$2
  shift 2
  # The file's gate is the better one, because it runs after the formatters.
  has_gate "$(git rev-parse --git-path hooks 2>/dev/null)/$hook" && exit 0
  answer_trial
  read_refs
  run_gate "$@"
  ;;
repair)
  is_whole "$2" || { [ -w "$2" ] && find_python 2>/dev/null && "$python" -I -m agentops.install.repair; }
  exit 0
  ;;
esac
