#!/bin/sh
# Made by `opless adopt`. Stop the old operator first, or it will undo this.
# It changes only metadata: it deletes nothing and restarts no pod. It is safe to run twice.
set -eu

k() { kubectl ${context:+"--context=$context"} ${namespace:+"--namespace=$namespace"} "$@"; }

# object KIND NAMESPACE NAME UID: whether it is still the object that was judged. The commands below act on it.
object() {
  object=$1/$3 namespace=$2
  found=$(k get "$object" --ignore-not-found -o 'jsonpath={.metadata.uid}{.metadata.deletionTimestamp}') || exit
  [ "$found" = "$4" ] && return
  echo "skipped $object${namespace:+ in $namespace}: it is gone, is being deleted or was made anew; check the context, and run opless adopt again" >&2
  return 1
}

# locate LIST KEY VALUE: sets `lines` to the positions, last first, of the entries of metadata.LIST whose KEY is VALUE.
locate() {
  lines=$(k get "$object" --show-managed-fields -o "jsonpath={range .metadata.$1[*]}{@${2:+.$2}}{'\\n'}{end}")
  lines=$(printf '%s\n' "$lines" | grep -nxF -e "$3" | cut -d: -f1 | sort -rn)
}

# drop LIST KEY VALUE: removes those entries.
drop() {
  locate "$@"
  value=$(printf '%s' "$3" | sed 's/["\]/\\&/g')
  for line in $lines; do
    entry=/metadata/$1/$((line - 1))
    k patch "$object" --type=json --patch="[{\"op\": \"test\", \"path\": \"$entry${2:+/$2}\", \"value\": \"$value\"},
      {\"op\": \"remove\", \"path\": \"$entry\"}]"
  done
}

# mark ANNOTATION: notes whose the object was, so that `opless adopt` still lists it.
mark() { k annotate "$object" --overwrite --field-manager=opless-adopt "$1" >/dev/null; }

# hand_over MANAGER OUTLINE PATCH: records fields of MANAGER as applied by kubectl, so that the next sync removes them.
hand_over() {
  locate managedFields manager "$1"
  [ -n "$lines" ] || return 0
  k annotate "$object" --overwrite --field-manager=kubectl-client-side-apply \
    "kubectl.kubernetes.io/last-applied-configuration=$2"
  k patch "$object" --type=json --patch="$3"
}
