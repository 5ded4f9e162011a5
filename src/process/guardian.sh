# Stdin is the host's lifeline and stdout is the file of cleanups. $1 names the run variable and $2 is the host's id.
# `marked` and `writing_to` come from the module for this OS.
trap '' HUP INT TERM
exec 3<&1 >/dev/null
read -r _

marker="$1=$2-"
groups= trees=
set --
while IFS= read -r cleanup; do
  value=${cleanup#* }
  case $cleanup in
    'group '*) groups="$groups $value" ;;
    'tree '*) groups="$groups $value" trees=yes ;;
    'starting '*) groups="$groups $(writing_to "$value")" trees=yes ;;
    'folder /'*/agent-dispatch-* | 'folder /agent-dispatch-'*) set -- "$@" "$value" ;;
  esac
done <&3

# Sends signal $1 to each group and forgets those that are gone, so that an id which is reused is left alone.
signal_groups() {
  left=
  for group in $groups; do kill "-$1" "-$group" && left="$left $group"; done
  groups=$left
}

signal_groups TERM
for _ in 1 2 3 4 5 6 7 8 9 10; do
  [ -n "$groups" ] || break
  sleep 0.2
  signal_groups 0
done
signal_groups KILL

# An orphan may fork between being found and being killed, so look again.
for _ in 1 2 3 4 5; do
  orphans=${trees:+$(marked "$marker")}
  [ -n "$orphans" ] || break
  for pid in $orphans; do kill -KILL "-$pid" || kill -KILL "$pid"; done
done

rm -rf -- "$@"
