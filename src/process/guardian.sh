# Waits for the host to die, then ends its children and removes its private folders.
#
# Stdin is a pipe that only the host holds open, and stdout is the file of clean-ups. $1 is the name of the variable
# that marks a run's processes, and $2 is the host's id. The module for this OS adds three functions:
#   marked TEXT               prints the ids of the processes whose environment holds TEXT
#   kill_marked_no_fork TEXT  kills those, with built-in commands only
#   writing_to INODE          prints the ids of the processes that have that stdout
trap '' HUP INT TERM
exec 3<&1 >/dev/null 2>&1
read -r _

marker="$1=$2-"
groups= starting= has_orphans=
set --
while IFS= read -r cleanup; do
  value=${cleanup#* }
  case $cleanup in
    'group '*) groups="$groups $value" ;;
    'tree '*) groups="$groups $value" has_orphans=maybe ;;
    'starting '*) starting="$starting $value" has_orphans=maybe ;;
    'folder /'*/agent-dispatch-* | 'folder /agent-dispatch-'*) set -- "$@" "$value" ;;
  esac
done <&3

# Sends signal $1 to each group and forgets those that are gone, so that an id which is reused is left alone.
signal_groups() {
  left=
  for group in $groups; do kill "-$1" "-$group" && left="$left $group"; done
  groups=$left
}

kill_with_group() { kill -KILL "-$1" || kill -KILL "$1"; }

# A shell that cannot fork exits on the spot. So what must happen is done on exit, and none of it forks.
finish() {
  signal_groups KILL
  [ -z "$has_orphans" ] || kill_marked_no_fork "$marker"
  exec rm -rf -- "$@"
}
trap 'finish "$@"' EXIT

signal_groups TERM
for _ in 1 2 3 4 5 6 7 8 9 10; do
  [ -n "$groups" ] || break
  sleep 0.2
  signal_groups 0
done
signal_groups KILL

for inode in $starting; do
  for pid in $(writing_to "$inode"); do kill_with_group "$pid"; done
done

# An orphan may fork between being found and being killed, so look again.
for _ in 1 2 3 4 5; do
  [ -n "$has_orphans" ] || break
  orphans=$(marked "$marker") || break
  [ -n "$orphans" ] || has_orphans=
  for pid in $orphans; do kill_with_group "$pid"; done
done

# `rm` cannot empty a read-only folder. `chmod` would follow a link that has taken the folder's place.
for folder; do
  [ -L "$folder" ] || chmod -R u+rwx "$folder"
done
